"""The virtual model at work: what it may call, its classifier, and its records."""
