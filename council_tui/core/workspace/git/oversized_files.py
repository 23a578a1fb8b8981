"""Files too large to hand to git, which would spend minutes on one or hold all of it in memory."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from council_tui.core.domain.text import listing
from council_tui.core.store.bounded_read import MIB
from council_tui.core.workspace.git.command import Git, Output

MAX_FILE_MIB = 256
TOO_LARGE = f"over {MAX_FILE_MIB} MiB"
_UNTRACKED_TOO = ("-z", "--others", "--exclude-standard", "--deduplicate")
_FATAL = 128


def oversized(folder: Path, names: Iterable[str]) -> list[str]:
    found = []
    for name in names:
        with suppress(OSError):
            if os.lstat(f"{folder}/{name}").st_size > MAX_FILE_MIB * MIB:
                found.append(name)
    return found


def oversized_work(git: Git) -> list[str]:
    """Those that are new or modified. Of a file in LFS, git holds only a pointer."""
    listed = git.attempt("ls-files", "--modified", *_UNTRACKED_TOO)
    # Git gives up at a file that it cannot convert, in order to compare it.
    changed = _every_file(git) if listed.code else listed.text.split("\0")[:-1]
    if not (names := oversized(git.cwd, changed)):
        return []
    fields = git.raw("check-attr", "-z", "--stdin", "filter", stdin="\0".join(names)).split("\0")
    return [name for name, kind in zip(fields[::3], fields[2::3], strict=False) if kind != "lfs"]


def stage_the_rest(scratch: Git) -> tuple[Output, list[str]]:
    """`git add --all`, and the oversized files that it was kept from."""
    names = oversized_work(scratch)
    added = add_all(scratch, names)
    added.raise_if_disk_full(scratch.cwd)
    if added.code >= _FATAL:
        # One file that a filter or an encoding refuses has kept git from staging any.
        skipped = {*names, *scratch.gitlinks()}
        every = [name for name in _every_file(scratch) if name not in skipped]
        refused = stage_each(scratch, every)
        said = f"it refuses {listing(refused)}. {added.stderr}"
        added = Output(1, "", said) if refused else Output(0, "", "")
    return added, names


def stage_each(scratch: Git, names: list[str]) -> list[str]:
    """Those that git refuses, which are found by halving."""
    options = ("--add", "--remove", "--replace", "--ignore-skip-worktree-entries", "-z", "--stdin")
    staged = scratch.attempt("update-index", *options, stdin="".join(f"{n}\0" for n in names))
    staged.raise_if_disk_full(scratch.cwd)
    if not staged.code:
        return [name for name in names if f"Ignoring path {name}\n" in staged.stderr]
    if not (half := len(names) // 2):
        return names
    return stage_each(scratch, names[:half]) + stage_each(scratch, names[half:])


def _every_file(git: Git) -> list[str]:
    return git.names("ls-files", "--cached", *_UNTRACKED_TOO)


def add_all(scratch: Git, but: Iterable[str] = (), *options: str) -> Output:
    """Submodules are left as they are, since git would obey the settings that it found in one."""
    links = scratch.gitlinks()
    if gone := [name for name in links if not (scratch.cwd / name).is_dir()]:
        scratch("update-index", "--force-remove", "-z", "--stdin", stdin="\0".join(gone) + "\0")
    specs = "".join(f":(exclude,literal){name}\0" for name in (*but, *{*links} - {*gone}))
    from_stdin = ("--pathspec-from-file=-", "--pathspec-file-nul")
    # In a sparse checkout, also what has been written outside the cone.
    every = ("--all", "--sparse", "--ignore-errors")
    return scratch.attempt("add", *every, *options, *from_stdin, stdin=specs)
