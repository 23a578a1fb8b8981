"""The user's repository: worktrees, snapshots, checks, diffs and merges."""
