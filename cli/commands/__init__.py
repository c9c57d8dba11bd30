"""One module for each subcommand. None imports MLIR or egglog until it runs."""
