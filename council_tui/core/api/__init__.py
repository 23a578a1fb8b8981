"""The parts of the facade that draw on several features."""
