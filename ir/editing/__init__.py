"""Changes to a program, and ways back from them."""
