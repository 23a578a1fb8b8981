"""Choosing the commits that a writer starts from and is measured against."""

from council_tui.core.domain.changes import Origin
from council_tui.core.workspace.combining import combine
from council_tui.core.workspace.git import Git
from council_tui.core.workspace.snapshots import capture


def fresh_origin(git: Git, include_uncommitted: bool) -> Origin:
    head = git("rev-parse", "HEAD")
    if include_uncommitted and (tree := capture(git, head).tree) != git.tree_of(head):
        base = git.commit_of(tree, head, message="Uncommitted work")
        return Origin(base=base, start=base, uncommitted=True)
    return Origin(base=head, start=head)


def rebased_origin(git: Git, earlier: Origin, snapshot: str) -> tuple[Origin, list[str]]:
    """The earlier change on top of the checkout as it is now, and the files left in conflict."""
    fresh = fresh_origin(git, earlier.uncommitted)
    combined = combine(git, earlier.base, fresh.base, snapshot)
    start = git.commit_of(combined.tree, fresh.base, snapshot, message="Earlier work, rebased")
    conflicted = earlier.conflicted or bool(combined.conflicts)
    return fresh.model_copy(update={"start": start, "conflicted": conflicted}), combined.conflicts
