"""Writing a task and starting its job."""
