"""Finishing or taking back a merge or undo that a crash has interrupted."""

from council_tui.core.shipping.journal import Intent
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.git.three_way import combine


def own_commit(git: Git, intent: Intent) -> str | None:
    """Where Council moved the branch to, if it did, whatever has happened to the branch since."""
    moves = git.attempt("reflog", "--no-show-signature", "-n", "1000", "--format=%H %gs").text
    return next((move.split()[0] for move in moves.splitlines() if intent.token in move), None)


def was_committed_by_hand(git: Git, intent: Intent) -> bool:
    def holds(commit: str) -> bool:
        combined = combine(git, intent.files[0], commit, intent.files[1])
        return not combined.conflicts and combined.tree == git.tree_of(commit)

    return holds("HEAD") and not holds(intent.head)
