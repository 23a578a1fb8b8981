"""Estimating how often a model solves a task, what an attempt costs, and what a ladder comes to."""
