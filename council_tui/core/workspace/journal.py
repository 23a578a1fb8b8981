"""A record of the merge or undo under way, so that a crash leaves it whole or absent."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal

from council_tui.core.domain.changes import Merge
from council_tui.core.domain.errors import HalfDoneError, MergeRefusedError, WorkspaceError
from council_tui.core.domain.record import Stored
from council_tui.core.store import platform
from council_tui.core.store.files import using, write_atomically
from council_tui.core.workspace.combining import Shift
from council_tui.core.workspace.git import Git

# A daemon that a hook has started may hold the journal's lock for good.
_SURVIVORS_SECONDS = 600


class Intent(Stored):
    """`merging.json`, which is renamed `merged.json` once the checkout has all of it."""

    version: Literal[1] = 1
    execution_id: str
    # What the change's record is to hold afterwards. Absent for an undo.
    merge: Merge | None = None
    head: str
    branch: str | None = None
    # The trees of the shift.
    files: tuple[str, str]
    index: tuple[str, str] | None = None


class Journal:
    """Used only under the checkout's lock."""

    def __init__(self, home: Path) -> None:
        self._begun, self._applied = home / "merging.json", home / "merged.json"

    @property
    def is_open(self) -> bool:
        return self._begun.exists() or self._applied.exists()

    @property
    def is_applied(self) -> bool:
        return self._applied.exists()

    @contextmanager
    def applying(self, shift: Shift, intent: Intent) -> Iterator[Git]:
        """As `Shift.applied`. Any commit is to be made with the `Git` that this gives."""
        with using(self._begun.parent):
            write_atomically(self._begun, intent.to_json(indent=2))
        with self._begun.open("rb") as file:
            # Git outlives a killed Council, and may still commit. It inherits this lock.
            holding = (file.fileno(),) if platform.lock_inheritably(file.fileno()) else ()
            shift = replace(shift, git=replace(shift.git, holding=holding))
            try:
                with shift.applied():
                    yield shift.git
            except HalfDoneError:
                raise
            except BaseException:
                file.close()
                self.close()
                raise
        self._begun.replace(self._applied)

    def read(self) -> Intent:
        path = self._applied if self.is_applied else self._begun
        with path.open("rb") as file:
            is_young = time.time() - os.fstat(file.fileno()).st_mtime < _SURVIVORS_SECONDS
            if path == self._begun and is_young and platform.is_locked(file.fileno()):
                raise MergeRefusedError(
                    "state", "Its git command or commit hook is still running. Wait for that."
                )
            try:
                return Intent.model_validate_json(file.read())
            except ValueError:
                raise WorkspaceError(
                    f"{path} is damaged. Check `git status`, and delete it."
                ) from None

    def close(self) -> None:
        self._begun.unlink(missing_ok=True)
        self._applied.unlink(missing_ok=True)
