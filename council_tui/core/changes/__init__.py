"""What a writer produces: where it works, and how its work is saved and kept."""
