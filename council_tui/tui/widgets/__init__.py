"""Panes, bars and fields."""
