"""IREE's stream dialect: captures and timepoints."""
