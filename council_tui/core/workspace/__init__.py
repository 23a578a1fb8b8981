"""The user's repository: git, worktrees, their dependencies, and the commands run in them."""
