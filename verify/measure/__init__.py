"""Programs on a real back end: how long they take, and how far their results are apart."""
