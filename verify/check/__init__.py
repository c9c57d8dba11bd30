"""Searches for calls on which two modules differ."""
