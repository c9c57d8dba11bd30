"""Shrinking a module on which a command goes wrong."""
