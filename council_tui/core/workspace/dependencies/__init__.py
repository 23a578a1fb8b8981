"""What a worktree needs beyond its commit before the project's tests can run in it."""
