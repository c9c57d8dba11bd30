"""Known bits and ranges of integers, solved before saturation."""
