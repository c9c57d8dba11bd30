"""What is shown to people: pages, comparisons and explanations."""
