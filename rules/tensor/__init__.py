"""The tensor algebra: its rules, and the functions on indices that they call."""
