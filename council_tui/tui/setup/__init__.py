"""Adding providers and models, calibrating them, and setting up the router."""
