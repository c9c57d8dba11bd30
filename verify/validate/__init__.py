"""Translation validation: two modules as formulas, and Z3's answer to whether they can differ."""
