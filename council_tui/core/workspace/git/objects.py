"""Putting files into git so that they last, and taking them out again. Every call blocks."""

import os
import shutil
import stat
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from council_tui.core.domain.errors import is_disk_full
from council_tui.core.store.bounded_read import MIB
from council_tui.core.store.files import make_folder
from council_tui.core.store.scratch import Scratch
from council_tui.core.workspace.exact_paths import in_folder_of, opened
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.git.oversized_files import MAX_FILE_MIB, stage_each
from council_tui.core.workspace.side_folder import SideFolder

# A warning about line ends is for the user's own commits. Here it would only drop a file.
_SETTINGS = "'core.safecrlf=false' 'core.fsync=objects,reference'"


def storing(git: Git) -> Git:
    """The same git, but it syncs what it writes to disk and takes any line ends."""
    given = f"{git.environ.get('GIT_CONFIG_PARAMETERS', '')} {_SETTINGS}".strip()
    return replace(git, variables={**git.variables, "GIT_CONFIG_PARAMETERS": given})


def keep_at(git: Git, ref: str, tree: str, *parents: str, message: str) -> str:
    """The new commit."""
    commit = storing(git).commit_of(tree, *parents, message=message)
    storing(git)("update-ref", ref, commit)
    return commit


def entries_of(git: Git, tree: str) -> dict[str, tuple[str, str, str]]:
    """Each path, with what `Git.set_entries` takes for it."""
    listed = (entry.partition("\t") for entry in git.names("ls-tree", "-r", "-z", tree))
    return {path: (meta.split()[0], meta.split()[2], path) for meta, _, path in listed}


def write_absent(git: Git, tree: str, names: Iterable[str]) -> None:
    """Write these files of `tree` where nothing is in their place."""
    if absent := [name for name in names if not os.path.lexists(git.cwd / name)]:
        with git.scratch_index(tree) as scratch:
            listed = "\0".join(absent) + "\0"
            written = scratch.attempt("checkout-index", "--quiet", "-z", "--stdin", stdin=listed)
            written.raise_if_disk_full(git.cwd)


def stage_copies(scratch: Git, files: Mapping[str, Path]) -> None:
    """Stage each name as the file at that real path, or as deleted if there is none.

    Git reads only private copies. A command that is still running could otherwise swap a folder
    for a link, and have git store a file from outside the project where the command can read it.
    """
    if not files:
        return
    make_folder(side := SideFolder(scratch.cwd).path.resolve())
    with Scratch(side) as folder:
        names = [name for name, source in files.items() if _copy(source, folder / name)]
        directory = scratch("rev-parse", "--absolute-git-dir")
        place = {"GIT_DIR": directory, "GIT_WORK_TREE": str(folder)}
        stage_each(replace(scratch, variables={**scratch.variables, **place}), names)


def _copy(source: Path, target: Path) -> bool:
    """Whether `target` now stands for `source`, as its absence does for a file that has gone."""
    try:
        with in_folder_of(source) as (folder, name):
            found = os.stat(name, dir_fd=folder, follow_symlinks=False)
            if stat.S_ISDIR(found.st_mode):
                return True
            # A link that was copied earlier must not be written through.
            if found.st_size > MAX_FILE_MIB * MIB or target.parent.resolve() != target.parent:
                return False
            target.parent.mkdir(parents=True, exist_ok=True)
            if stat.S_ISLNK(found.st_mode):
                target.symlink_to(os.readlink(name, dir_fd=folder))
                return True
            with opened(folder, name) as old:
                if not stat.S_ISREG(os.fstat(old.fileno()).st_mode):
                    return False
                with target.open("xb") as new:
                    shutil.copyfileobj(old, new)
            target.chmod(0o700 if found.st_mode & 0o100 else 0o600)
    except (FileNotFoundError, NotADirectoryError):
        return True
    except OSError as error:
        if is_disk_full(error):
            raise
        return False
    return True
