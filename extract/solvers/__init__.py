"""The cheapest nodes of a graph. Nothing here knows of programs."""
