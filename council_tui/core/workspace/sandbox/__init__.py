"""What keeps a command inside its worktree."""
