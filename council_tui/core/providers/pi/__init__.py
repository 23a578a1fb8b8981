"""Models behind a Pi login: reaching them, and importing what Pi knows."""
