"""Finding how far an interrupted merge or undo got, and taking back one that is not whole."""

from collections.abc import Callable

from council_tui.core.workspace.combining import Shift, combine, files_at, index_at, stage
from council_tui.core.workspace.git import Git
from council_tui.core.workspace.journal import Intent


def own_commit(git: Git, intent: Intent) -> str | None:
    """Where Council moved the branch to, if it did, whatever has happened to the branch since."""
    moves = git.attempt("reflog", "--no-show-signature", "-n", "1000", "--format=%H %gs").text
    return next((move.split()[0] for move in moves.splitlines() if intent.token in move), None)


def was_committed_by_hand(git: Git, intent: Intent) -> bool:
    def holds(commit: str) -> bool:
        combined = combine(git, intent.files[0], commit, intent.files[1])
        return not combined.conflicts and combined.tree == git.tree_of(commit)

    return holds("HEAD") and not holds(intent.head)


def roll_back(git: Git, intent: Intent, *, may_be_torn: bool) -> list[str]:
    """Later edits are kept. Returns the files that were committed, or are too entangled to part."""
    every, moved = git.changed_paths(*intent.files), set(git.changed_paths(intent.head, "HEAD"))
    paths = [path for path in every if path not in moved]
    files, entangled = _way_back(git, intent.files, paths, files_at, may_be_torn)
    if intent.index:
        stage(git, *_way_back(git, intent.index, paths, index_at, False)[0])
    with Shift(git, files, None, paths).applied():
        return [*entangled, *(path for path in every if path in moved)]


def _way_back(
    git: Git,
    trees: tuple[str, str],
    paths: list[str],
    read: Callable[[Git, str, list[str]], str],
    may_be_torn: bool,
) -> tuple[tuple[str, str], list[str]]:
    old, new = trees
    current = read(git, old, paths)
    touched = set(git.changed_paths(old, current))
    # Git removes a file before it writes the new one, and may be stopped at any byte.
    torn = [
        (file.old_mode, file.old_blob, file.path)
        for file in git.changed_files(new, current)
        if may_be_torn and file.path in touched and file.status != "added"
        if file.status == "deleted" or _is_cut_short(git, file.new_blob, file.old_blob)
    ]
    with git.scratch_index(current) as scratch:
        scratch.set_entries(torn)
        combined = combine(git, new, scratch("write-tree"), old)
    with git.scratch_index(combined.tree) as scratch:
        scratch.set_entries(
            (file.new_mode, file.new_blob, file.path)
            for file in git.changed_files(combined.tree, current)
            if file.path in combined.conflicts or file.path not in touched
        )
        return (current, scratch("write-tree")), combined.conflicts


def _is_cut_short(git: Git, blob: str, whole: str) -> bool:
    part, everything = (git.attempt("cat-file", "blob", each).text for each in (blob, whole))
    return everything.startswith(part)
