"""Encode a program, saturate, and read the classes back."""
