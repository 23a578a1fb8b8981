"""Tasks that take the user through several steps."""
