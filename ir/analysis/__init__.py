"""What can be known of the records: dominance, symbols, effects, and where values flow."""
