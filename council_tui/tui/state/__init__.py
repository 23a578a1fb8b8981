"""What the app knows and what the user has typed, shared by every screen."""
