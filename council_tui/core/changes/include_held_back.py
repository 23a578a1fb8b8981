"""Taking into a change what was held back from it. Every call blocks."""

import os
from collections.abc import Collection
from pathlib import Path

from council_tui.core.changes.ignored_files import kept_ignored
from council_tui.core.changes.records import is_worktree, origin_and_change, ready_change
from council_tui.core.changes.snapshots import Capture, record_change, save_work
from council_tui.core.checks.choose_command import Check
from council_tui.core.domain.errors import NotFoundError
from council_tui.core.domain.runs import Run
from council_tui.core.domain.text import encodable, listing, one_line
from council_tui.core.workspace.git.byproducts import with_its_folders
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.git.objects import entries_of, storing, write_absent


def include(git: Git, run: Run, check: Check | None, paths: Collection[str]) -> None:
    """Add the ignored files, and delete the missing ones, that are at or under `paths`.

    With no paths, add every ignored file.
    """
    origin, change = origin_and_change(run)[0], ready_change(run)
    ignored, missing = change.ignored or [], change.missing or []
    wanted = {Path(os.path.normpath(encodable(path))).as_posix() for path in paths} or {*ignored}
    known = {each for name in (*ignored, *missing) for each in with_its_folders(name)}
    if not known:
        raise NotFoundError(f"Nothing has been held back from the change of {run.id}.")
    if not wanted or wanted - known:
        unknown = [one_line(name, 200) for name in sorted(wanted - known)]
        said = f"{listing(unknown)} is not held back. " if unknown else ""
        raise NotFoundError(f"{said}Name any of: {listing([*ignored, *missing], 20)}.")
    chosen = {name for name in (*ignored, *missing) if wanted.intersection(with_its_folders(name))}
    added = {n: entry for n, entry in kept_ignored(git, run.id).items() if encodable(n) in chosen}
    gone = [
        ("000000", blob, name)
        for name, (_, blob, _) in entries_of(git, change.snapshot).items()
        if encodable(name) in chosen
    ]
    with storing(git).scratch_index(change.snapshot) as scratch:
        scratch.set_entries([*added.values(), *gone])
        tree = scratch("write-tree")
    if run.worktree and is_worktree(run.worktree):
        # What a command wrote in an overlaid folder is not in the worktree itself.
        write_absent(git.at(Path(run.worktree)), tree, added)
    rest = [name for name in ignored if name not in chosen]
    run.change = record_change(
        git, run, origin, check, Capture(tree, change.incomplete, rest), change
    )
    if is_worktree(run.worktree):
        save_work(git, run, origin, check)
