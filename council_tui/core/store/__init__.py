"""The data directory: where it is, the files that every feature shares, and safe writing."""
