"""Three-way merges of trees, and moving a checkout from one tree towards another."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from council_tui.core.domain.diffs import SUBMODULE_MODE, parse_raw
from council_tui.core.domain.errors import HalfDoneError, MergeRefusedError, WorkspaceError
from council_tui.core.domain.text import listing
from council_tui.core.workspace.git import Git


@dataclass(frozen=True)
class Combined:
    # Conflicting files are in it with conflict markers.
    tree: str
    conflicts: list[str]


def combine(git: Git, base: str, ours: str, theirs: str) -> Combined:
    trees = git("rev-parse", *(f"{name}^{{tree}}" for name in (base, ours, theirs))).split()
    if trees[0] == trees[1] or trees[1] == trees[2]:
        return Combined(trees[2], [])
    # Before 2.40 merge-tree cannot be told the base, so it is given a history that has only one.
    root = git.commit_of(base)
    sides = git.commit_of(ours, root), git.commit_of(theirs, root)
    output = git.attempt("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", *sides)
    if output.code not in (0, 1) or not output.text:
        raise WorkspaceError(f"git merge-tree failed: {output.complaint}")
    tree, *conflicts = output.text.rstrip("\0").split("\0")
    return Combined(tree, conflicts or (["(the layout of folders)"] if output.code else []))


def marked_paths(git: Git, base: str, tree: str) -> list[str]:
    """Files that gain a marker of `combine`, which labels each side with a commit id."""
    marker = "-G^(<{7}|>{7}) [0-9a-f]{40}"
    options = ("-r", "-z", "--name-only", "--diff-filter=d", "--text")
    return git.names("diff-tree", *options, marker, base, tree)


@dataclass(frozen=True)
class Shift:
    """The difference between two trees, ready to apply to the user's files and maybe index.

    Each pair is (as it is now, as it will be), and differs only in the paths of that difference.
    """

    git: Git
    files: tuple[str, str]
    index: tuple[str, str] | None
    paths: list[str]

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Apply it, and take it back if the block raises."""
        if self.index:
            # First, because it is the step that another git process can block.
            stage(self.git, *self.index)
        try:
            with self._working_index() as scratch:
                # This refuses, before writing anything, if a file has changed since planning.
                scratch("read-tree", "--dry-run", "-m", "-u", *self.files)
                try:
                    scratch("read-tree", "-m", "-u", *self.files)
                    yield
                except BaseException:
                    with _taking_back():
                        self._restore_files(scratch)
                    raise
        except BaseException:
            if self.index:
                with _taking_back():
                    stage(self.git, *reversed(self.index))
            raise
        finally:
            self.git.attempt("update-index", "-q", "--refresh")

    @contextmanager
    def _working_index(self) -> Iterator[Git]:
        with self.git.scratch_index(self.files[0]) as scratch:
            scratch.attempt("update-index", "-q", "--refresh")
            yield scratch

    def _restore_files(self, scratch: Git) -> None:
        entries = self.git.changed_files(*self.files)
        # New paths go first: one of them may stand where an old file or folder was.
        for file in entries:
            if file.status == "added":
                _delete(self.git.cwd, file.path)
        scratch("read-tree", self.files[0])
        earlier = "".join(f"{file.path}\0" for file in entries if file.status != "added")
        scratch("checkout-index", "--force", "-z", "--stdin", stdin=earlier)


@contextmanager
def _taking_back() -> Iterator[None]:
    try:
        yield
    except (WorkspaceError, OSError) as error:
        later = "Your files are half changed, which Council's next start puts right."
        raise HalfDoneError(f"{error} {later}") from None


def plan_shift(git: Git, old: str, new: str, *, staged: bool, over_edits: bool) -> Shift:
    """Raises MergeRefusedError if the user's uncommitted work is in the way.

    With `over_edits`, their edits to the same files are kept where they do not conflict.
    Without it, any such edit is in the way.
    """
    entries = git.changed_files(old, new)
    paths = [file.path for file in entries]
    links = {file.path for file in entries if SUBMODULE_MODE in (file.old_mode, file.new_mode)}
    blocked = _obstacles(git.cwd, set(paths) - links)
    sides = []
    for current in (files_at(git, old, paths), *([index_at(git, old, paths)] if staged else [])):
        combined = combine(git, old, current, new)
        blocked += combined.conflicts if over_edits else git.changed_paths(old, current)
        sides.append((current, combined.tree))
    if blocked := sorted(set(blocked)):
        raise MergeRefusedError(
            "overlap",
            f"Your uncommitted work is in the way: {listing(blocked)}. "
            "Commit, stash or move it, then try again. Nothing was changed.",
            blocked,
        )
    return Shift(git, sides[0], sides[1] if staged else None, paths)


def stage(git: Git, old: str, new: str) -> None:
    """Write to the index what differs between two trees, and nothing else."""
    entries = git.changed_files(old, new)
    git.set_entries((file.new_mode, file.new_blob, file.path) for file in entries)


def files_at(git: Git, tree: str, paths: list[str]) -> str:
    """`tree` with `paths` as they are on disk. Ignored files count, since git would crush them."""
    with git.scratch_index(tree) as scratch:
        present = [path for path in paths if _is_file(git.cwd, path)]
        gone = [p for p in {*paths} - {*present} if not (git.cwd / p / ".git").exists()]
        scratch("update-index", "--force-remove", "-z", "--stdin", stdin=_nul(gone))
        scratch("update-index", "--add", "--replace", "-z", "--stdin", stdin=_nul(present))
        return scratch("write-tree")


def index_at(git: Git, tree: str, paths: list[str]) -> str:
    """`tree` with `paths` as they are in the index."""
    wanted = set(paths)
    staged = parse_raw(git.raw("diff-index", "--cached", "-z", "--no-renames", tree))
    with git.scratch_index(tree) as scratch:
        scratch.set_entries((f.new_mode, f.new_blob, f.path) for f in staged if f.path in wanted)
        return scratch("write-tree")


def _obstacles(root: Path, paths: set[str]) -> list[str]:
    """Files that stand where a folder is needed, or inside a folder that becomes a file."""
    found = []
    for path in paths:
        parents = (parent.as_posix() for parent in Path(path).parents[:-1])
        found += [parent for parent in parents if _is_file(root, parent)]
        if (root / path).is_dir() and not _is_file(root, path):
            inside = (each.relative_to(root).as_posix() for each in (root / path).rglob("*"))
            found += [each for each in inside if _is_file(root, each)]
    return [path for path in found if path not in paths]


def _is_file(root: Path, path: str) -> bool:
    """As git sees it: a symlink is a file, and nothing lies beyond one."""
    beyond_link = any((root / parent).is_symlink() for parent in Path(path).parents[:-1])
    return not beyond_link and ((root / path).is_symlink() or (root / path).is_file())


def _delete(root: Path, path: str) -> None:
    if _is_file(root, path):
        (root / path).unlink()
    with suppress(OSError):
        for parent in Path(path).parents[:-1]:
            (root / parent).rmdir()


def _nul(paths: list[str]) -> str:
    return "".join(f"{path}\0" for path in paths)
