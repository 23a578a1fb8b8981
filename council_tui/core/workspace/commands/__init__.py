"""Running one command, with limits on its time, output and resources."""
