"""The rule files, and what turns them into egglog."""
