"""The panel: models that debate a question, with no tools."""
