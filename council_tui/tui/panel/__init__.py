"""Asking the panel, and reading its debates."""
