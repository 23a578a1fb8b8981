"""Reviewing a change, and merging, discarding or sending it back."""
