"""The tools that an expert can call."""
