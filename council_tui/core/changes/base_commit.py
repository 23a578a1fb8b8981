"""Choosing the commits that a writer starts from and is measured against."""

from council_tui.core.changes.snapshots import capture
from council_tui.core.domain.changes import Origin
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.git.oversized_files import oversized_work
from council_tui.core.workspace.git.three_way import combine, marked_paths


def fresh_origin(git: Git, include_uncommitted: bool) -> Origin:
    head = git("rev-parse", "HEAD")
    if not include_uncommitted:
        return Origin(base=head, start=head)
    if (tree := capture(git, head).tree) != git.tree_of(head) or oversized_work(git):
        base = git.commit_of(tree, head, message="Uncommitted work")
        return Origin(base=base, start=base, uncommitted=True)
    return Origin(base=head, start=head)


def continued_origin(
    git: Git, earlier: Origin, snapshot: str, rebase: bool
) -> tuple[Origin, list[str]]:
    """Where a follow-up starts, and the files that are in conflict there.

    With `rebase`, the earlier change is first put on top of the checkout as it is now.
    """
    origin, conflicts = earlier.model_copy(update={"start": snapshot}), set[str]()
    if rebase:
        origin = fresh_origin(git, earlier.uncommitted)
        combined = combine(git, earlier.base, origin.base, snapshot)
        message = "Earlier work, rebased"
        origin.start = git.commit_of(combined.tree, origin.base, snapshot, message=message)
        conflicts.update(combined.conflicts)
    if earlier.conflicted:
        conflicts.update(marked_paths(git, origin.base, origin.start))
    origin.conflicted = bool(conflicts)
    return origin, sorted(conflicts)
