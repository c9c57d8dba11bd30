"""What eggfold knows of each dialect: a table, and a folder of hooks where a table is not enough."""
