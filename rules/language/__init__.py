"""Loads rule files, and translates them to egglog."""
