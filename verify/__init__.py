"""Evidence that a program, or a rule, keeps its meaning."""
