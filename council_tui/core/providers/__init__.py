"""The roster, and talking to the models on it."""
