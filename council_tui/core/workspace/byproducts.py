"""What Council's own commands leave in a worktree. It is no part of the change until edited."""

from pathlib import Path

from council_tui.core.domain.diffs import FileDiff, parse_raw
from council_tui.core.workspace.git import Git

# Path, mode and content.
Byproduct = tuple[str, str, str]


def identity(file: FileDiff) -> Byproduct:
    return file.path, file.new_mode, file.new_blob


def byproducts(git: Git) -> set[Byproduct]:
    if not (path := _list_of(git)).exists():
        return set()
    fields = path.read_bytes().decode(errors="surrogateescape").split("\0")
    return set(zip(fields[::3], fields[1::3], fields[2::3], strict=False))


def set_aside(git: Git, since: str, *, new_only: bool = False) -> None:
    """Note whatever in the worktree differs from the commit `since`."""
    with git.scratch_index() as scratch:
        scratch.attempt("add", "--all", "--ignore-errors")
        wanted = ["--diff-filter=A"] if new_only else []
        raw = scratch.raw("diff-index", "--cached", "-z", "--no-renames", *wanted, since)
    text = "".join(f"{field}\0" for file in parse_raw(raw) for field in identity(file))
    with _list_of(git).open("ab") as file:
        file.write(text.encode(errors="surrogateescape"))


def _list_of(git: Git) -> Path:
    # In the worktree's own git folder, so that it goes when the worktree does.
    return git.internal_path("council-byproducts")
