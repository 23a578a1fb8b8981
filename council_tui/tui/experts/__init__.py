"""One expert: its transcript, and steering or aborting it."""
