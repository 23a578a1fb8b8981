"""Every file in the data directory."""
