"""Council's own agent: a loop that asks a model and runs its tool calls."""
