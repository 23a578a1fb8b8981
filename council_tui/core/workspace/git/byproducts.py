"""What Council's own commands leave in a worktree. It is no part of the change until edited."""

from pathlib import Path

from council_tui.core.domain.diffs import FileDiff, parse_raw
from council_tui.core.store.files import fingerprint
from council_tui.core.workspace.exact_paths import DRAFT_PREFIX
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.git.oversized_files import stage_the_rest

# Path, mode and content.
Byproduct = tuple[str, str, str]
_ANY = "*"


def with_its_folders(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:count]) for count in range(len(parts), 0, -1)]


def is_among(file: FileDiff, known: set[Byproduct]) -> bool:
    ways = (
        (file.path, file.new_mode, file.new_blob),
        ("", _ANY, file.new_blob),
        *((path, _ANY, _ANY) for path in with_its_folders(file.path)),
    )
    return not known.isdisjoint(ways) or Path(file.path).name.startswith(DRAFT_PREFIX)


def without_whole_paths(known: set[Byproduct]) -> set[Byproduct]:
    """Only those that go by a file's content."""
    return {entry for entry in known if entry[2] != _ANY}


def work_among(git: Git, large: list[str], known: set[Byproduct]) -> list[str]:
    """Those of these oversized files that are no by-product."""
    kept = {path for path, mode, _ in known if mode == _ANY}
    others = (path for path in large if kept.isdisjoint(with_its_folders(path)))
    return [path for path in others if _stamped(git, path) not in known]


def _stamped(git: Git, path: str) -> Byproduct:
    """An oversized file is known by its size and time, since its content is not read."""
    return path, "oversized", str(fingerprint(git.cwd / path))


def byproducts(git: Git) -> set[Byproduct]:
    if not (path := _list_of(git)).exists():
        return set()
    fields = path.read_bytes().decode(errors="surrogateescape").split("\0")
    return set(zip(fields[::3], fields[1::3], fields[2::3], strict=False))


def set_aside(git: Git, since: str, *, new_only: bool = False) -> None:
    """Note whatever in the worktree differs from the commit `since`."""
    with git.scratch_index() as scratch:
        _, large = stage_the_rest(scratch)
        wanted = ["--diff-filter=A"] if new_only else []
        raw = scratch.raw("diff-index", "--cached", "-z", "--no-renames", *wanted, since)
    _note(git, [(file.path, file.new_mode, file.new_blob) for file in parse_raw(raw)])
    _note(git, [_stamped(git, path) for path in large])


def keep_out(git: Git, paths: list[str], contents: set[str]) -> None:
    """Files and folders that stay out whatever is done to them, and contents under any name."""
    _note(git, [*((path, _ANY, _ANY) for path in paths), *(("", _ANY, blob) for blob in contents)])


def _note(git: Git, entries: list[Byproduct]) -> None:
    text = "".join(f"{field}\0" for entry in entries for field in entry)
    with _list_of(git).open("ab") as file:
        file.write(text.encode(errors="surrogateescape"))


def _list_of(git: Git) -> Path:
    # In the worktree's own git folder, so that it goes when the worktree does.
    return git.internal_path("council-byproducts")
