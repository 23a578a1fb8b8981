"""The background process, in which work goes on after its terminal has closed."""
