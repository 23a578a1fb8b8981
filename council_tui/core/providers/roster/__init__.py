"""The models that can be called, and where their settings come from."""
