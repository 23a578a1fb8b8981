"""The check: which command it is, running it, and what its result says about a change."""
