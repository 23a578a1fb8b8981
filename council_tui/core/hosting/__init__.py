"""Serving another agent, which delegates while a person supervises."""
