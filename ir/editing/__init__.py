"""Changes to a program, and snapshots that undo them."""
