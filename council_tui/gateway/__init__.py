"""`council router serve`: the router as a Chat Completions endpoint. It holds no rules."""
