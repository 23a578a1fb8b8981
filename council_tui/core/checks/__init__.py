"""The check: which command it is, and what its output means."""
