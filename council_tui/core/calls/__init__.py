"""One request to a model, within the user's limits and paid for."""
