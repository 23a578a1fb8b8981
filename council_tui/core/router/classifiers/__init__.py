"""Asking a model how likely it is that a task is complex."""
