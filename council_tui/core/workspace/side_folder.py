"""What Council keeps about a worktree, beside it, where no command can reach."""

import hashlib
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from council_tui.core.domain.record import Stored
from council_tui.core.store.files import make_folder, write_atomically
from council_tui.core.workspace.borrowing_rules import Borrowed


class Borrowing(Stored):
    """`borrowed.json`: what one worktree has from the checkout."""

    items: list[Borrowed] = Field(default_factory=list)
    # The folders that were not copied. The sandbox lays the checkout's own under them.
    overlaid: list[str] = Field(default_factory=list)
    # The sandbox shows the worktree at the checkout's path, where those were made to work.
    at_checkout: bool = False


class SideFolder:
    def __init__(self, worktree: Path) -> None:
        self._worktree = worktree
        self.path = worktree.parent / f".council-side-{_digest(worktree.name)}"
        # Further settings for any git that runs in the worktree.
        self.git_settings = self.path / "gitconfig"
        # Held while a check runs in the worktree.
        self.lock = self.path / "lock"
        self.record = self.path / "borrowed.json"
        # If it exists, commands see the worktree's commit and no other.
        self.seal = self.path / "sealed"

    def borrowing(self) -> Borrowing:
        with suppress(FileNotFoundError, NotADirectoryError):
            return Borrowing.model_validate_json(self.record.read_bytes())
        return Borrowing()

    def save(self, borrowing: Borrowing) -> None:
        make_folder(self.path)
        write_atomically(self.record, borrowing.to_json())

    def mark_ready(self) -> None:
        """All that Council puts in the worktree is there now."""
        make_folder(self.path)
        (self.path / "ready").touch()

    def ready_at(self) -> int:
        """In nanoseconds, by the clock that stamps files."""
        with suppress(OSError):
            return (self.path / "ready").stat().st_mtime_ns
        return 0

    def note_written(self, names: Iterable[str]) -> None:
        """Files that were typed, and so are no tool's output, whatever they look like."""
        make_folder(self.path)
        with (self.path / "written").open("ab") as file:
            file.write(b"".join(os.fsencode(name) + b"\0" for name in names))

    def written(self) -> set[str]:
        with suppress(OSError):
            return set(os.fsdecode((self.path / "written").read_bytes()).split("\0")[:-1])
        return set()

    def git_file(self, folder: Path) -> Path:
        """Council's own copy of the `.git` file of the worktree, or of a submodule in it."""
        return self.path / f"git-{_digest(folder.relative_to(self._worktree).as_posix())}"

    def trust(self, folder: Path, git_directory: Path) -> None:
        make_folder(self.path)
        write_atomically(self.git_file(folder), b"gitdir: %s\n" % os.fsencode(git_directory))

    def layer(self, folder: str) -> Path:
        """Holds `upper`, with what commands have written in an overlaid folder, and `work`."""
        return self.path / _digest(folder)


def mark_deleted(path: Path) -> None:
    """In a layer's `upper`, so that what lies below that path looks deleted."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # That is what this device number means to an overlay.
    os.mknod(path, stat.S_IFCHR, 0)


def _digest(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:16]
