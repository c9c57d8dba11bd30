"""What the definitions of `linalg` compute, and the rules that lead back to its ops."""
