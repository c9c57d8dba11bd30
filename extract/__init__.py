"""Price, choose and place the nodes of a saturated e-graph."""
