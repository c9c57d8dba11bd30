"""The `eggfold` command."""
