"""Keeping a borrowed build cache from passing for a build of the worktree's code.

Cargo, make and their kin rebuild only what is newer than its output. Every call blocks.
"""

import os
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path

from council_tui.core.workspace.exact_paths import entries_in
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.side_folder import SideFolder

# A build touches the folders near the top of its output, whatever else it does.
_ENTRIES_LOOKED_AT = 1000


def outdate_builds(checkout: Path, worktree: Git, *, is_new: bool = False) -> bool:
    """Make the worktree's files newer than its borrowed builds. Whether any had moved on.

    An overlay shows what the user builds later too, so this is repeated for those.
    """
    if worktree.cwd == checkout:
        return False
    side = SideFolder(worktree.cwd)
    borrowing = side.borrowing()
    folders = [
        (checkout if each.path in borrowing.overlaid else worktree.cwd) / each.path
        for each in borrowing.items
        if each.kind == "build" and (is_new or each.path in borrowing.overlaid)
    ]
    built = max(map(last_written, folders), default=0)
    if not built or (not is_new and built <= side.record.stat().st_mtime_ns):
        return False
    later = max(time.time_ns(), built + 1)
    for name in worktree.names("ls-files", "-z", "--cached", "--others", "--exclude-standard"):
        with suppress(OSError):
            file = worktree.cwd / name
            # Not through a link that a command has put in a folder's place.
            if file.lstat().st_mtime_ns <= built and file.parent.resolve() == file.parent:
                os.utime(file, ns=(later, later), follow_symlinks=False)
    os.utime(side.record, ns=(later, later))
    return True


def last_written(folder: Path) -> int:
    times = [0]
    for entry in islice(entries_in(folder), _ENTRIES_LOOKED_AT):
        with suppress(OSError):
            times.append(entry.stat(follow_symlinks=False).st_mtime_ns)
    return max(times)
