"""Finding how far an interrupted merge or undo got, and taking back one that is not whole."""

from collections.abc import Callable

from council_tui.core.workspace.combining import Shift, combine, files_at, index_at, stage
from council_tui.core.workspace.git import Git
from council_tui.core.workspace.journal import Intent


def commit_that_holds(git: Git, intent: Intent) -> str | None:
    """The commit that has brought the branch all of it, whether Council made it or the user."""
    tip = git.resolve(f"refs/heads/{intent.branch}" if intent.branch else "HEAD")
    if tip is None or tip == intent.head:
        return None
    paths = set(git.changed_paths(*intent.files))
    # An undo may have moved the branch back, which leaves no later commit.
    later = git("rev-list", "--first-parent", "--reverse", f"{intent.head}..{tip}").split()
    holding = (each for each in later or [tip] if paths <= {*git.changed_paths(intent.head, each)})
    return next(holding, None)


def roll_back(git: Git, intent: Intent) -> list[str]:
    """Later edits are kept. Returns the files where they are too entangled with it to part."""
    committed = set(git.changed_paths(intent.head, "HEAD"))
    paths = [path for path in git.changed_paths(*intent.files) if path not in committed]
    files, entangled = _way_back(git, intent.files, paths, files_at)
    if intent.index:
        stage(git, *_way_back(git, intent.index, paths, index_at)[0])
    with Shift(git, files, None, paths).applied():
        return entangled


def _way_back(
    git: Git, trees: tuple[str, str], paths: list[str], read: Callable[[Git, str, list[str]], str]
) -> tuple[tuple[str, str], list[str]]:
    old, new = trees
    current = read(git, old, paths)
    touched = set(git.changed_paths(old, current))
    # Git removes a file before it writes the new one, and may be stopped at any byte.
    torn = [
        (file.old_mode, file.old_blob, file.path)
        for file in git.changed_files(new, current)
        if file.path in touched and file.status != "added"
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
