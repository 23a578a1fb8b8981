"""Measuring models: on small tasks that grade themselves, and on the repository's past fixes."""
