"""Choosing the roles for a task, and a model for each."""
