"""Files too large to hand to git, which would spend minutes on one or hold all of it in memory."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from council_tui.core.store.bounded import MIB
from council_tui.core.workspace.git import Git, Output

MAX_FILE_MIB = 256
TOO_LARGE = f"over {MAX_FILE_MIB} MiB"


def oversized(folder: Path, names: Iterable[str]) -> list[str]:
    found = []
    for name in names:
        with suppress(OSError):
            if os.lstat(f"{folder}/{name}").st_size > MAX_FILE_MIB * MIB:
                found.append(name)
    return found


def oversized_work(git: Git) -> list[str]:
    """Those that are new or modified. Of a file in LFS, git holds only a pointer."""
    options = ("-z", "--modified", "--others", "--exclude-standard", "--deduplicate")
    if not (names := oversized(git.cwd, git.names("ls-files", *options))):
        return []
    fields = git.raw("check-attr", "-z", "--stdin", "filter", stdin="\0".join(names)).split("\0")
    return [name for name, kind in zip(fields[::3], fields[2::3], strict=False) if kind != "lfs"]


def stage_the_rest(scratch: Git) -> tuple[Output, list[str]]:
    """`git add --all`, and the oversized files that it was kept from."""
    names = oversized_work(scratch)
    return add_all(scratch, names), names


def add_all(scratch: Git, but: Iterable[str] = (), *options: str) -> Output:
    """Submodules are left as they are, since git would obey the settings that it found in one."""
    links = scratch.gitlinks()
    if gone := [name for name in links if not (scratch.cwd / name).is_dir()]:
        scratch("update-index", "--force-remove", "-z", "--stdin", stdin="\0".join(gone) + "\0")
    specs = "".join(f":(exclude,literal){name}\0" for name in (*but, *{*links} - {*gone}))
    from_stdin = ("--pathspec-from-file=-", "--pathspec-file-nul")
    return scratch.attempt("add", "--all", "--ignore-errors", *options, *from_stdin, stdin=specs)
