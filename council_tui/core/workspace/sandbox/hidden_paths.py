"""What stays hidden inside a folder that is shown for its programs or libraries. It all blocks."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from council_tui.core.workspace import borrowing_rules
from council_tui.core.workspace.exact_paths import entries_in
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.sandbox import path_lists

_SEARCHED_ENTRIES = 2000


def not_programs(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        is_program = path.is_file() and os.access(path, os.X_OK)
        if not (is_program or path.name in path_lists.BESIDE_PROGRAMS):
            yield path


def private_in_toolchain(folder: Path) -> Iterator[Path]:
    yield from (each for each in folder.iterdir() if borrowing_rules.is_private(each.name))
    for pattern in path_lists.INNER_TOOLCHAINS:
        for inner in [folder] if pattern == "." else folder.glob(pattern):
            yield from filter(os.path.exists, (inner / name for name in path_lists.NOT_TOOLCHAIN))


def private_in_project(git: Git, home: Path) -> Iterator[Path]:
    """What its repository ignores, but for what it builds. With none, what looks private."""
    folder = git.cwd
    tops = (each for each in (folder, *folder.parents) if (each / ".git").exists())
    listed = (
        git.attempt("ls-files", "-z", "--others", "--directory")
        if next(tops, home) != home
        else None
    )
    if listed is None or listed.code:
        found = (Path(each.path) for each in islice(entries_in(folder), _SEARCHED_ENTRIES))
        yield from (path for path in found if path.name == ".git" or _is_private_file(path))
        return
    options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    ignored = git.attempt("ls-files", *options).text.split("\0")[:-1]
    yield folder / ".git"
    yield from filter(_is_private_file, (folder / name for name in listed.text.split("\0")[:-1]))
    for name in (each.rstrip("/") for each in ignored if each != "./"):
        path, beside = folder / name, os.listdir((folder / name).parent)  # noqa: PTH208
        if path.is_dir():
            is_needed = (
                bool(borrowing_rules.folder_kind(name, beside)) or path.name == "__pycache__"
            )
        else:
            is_generated = borrowing_rules.looks_generated(path.name, "", beside)
            is_needed = bool(borrowing_rules.file_kind(name, beside))
            is_needed |= is_generated and borrowing_rules.may_be_generated(path.name)
        if not is_needed:
            yield path


def _is_private_file(path: Path) -> bool:
    return borrowing_rules.is_private(path.name) and path.is_file()
