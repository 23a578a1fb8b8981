"""Debates: what members are told, and what the chair reads."""
