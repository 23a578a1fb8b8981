"""Setting Codex, Pi and Claude Code up to use Council."""
