"""A program as terms and facts."""
