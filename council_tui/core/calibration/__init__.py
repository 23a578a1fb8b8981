"""Measuring a model on small tasks that grade themselves."""
