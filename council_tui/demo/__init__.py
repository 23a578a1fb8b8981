"""`council demo`: a sample project, and scripted models that work on it."""
