"""A record of the merge or undo under way, so that a crash leaves it whole or absent."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

from pydantic import Field

from council_tui.core.domain.changes import Merge
from council_tui.core.domain.errors import HalfDoneError, MergeRefusedError, WorkspaceError
from council_tui.core.domain.record import Stored
from council_tui.core.store import platform
from council_tui.core.store.files import using, write_atomically
from council_tui.core.workspace.combining import Shift
from council_tui.core.workspace.git import Git

# A daemon that a hook has started may hold the journal's lock for good.
_SURVIVORS_SECONDS = 600
# Files are being written; they are all written; and any commit is made too.
Stage = Literal["writing", "written", "done"]


class Intent(Stored):
    """`merge-STAGE.json`."""

    version: Literal[1] = 1
    # Marks Council's own commit in the reflog, so that the user's is never taken for it.
    token: str = Field(default_factory=lambda: f"council {secrets.token_hex(4)}")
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
        # The stage is in the file's name, since a rename needs no room on the disk.
        self._paths = {stage: home / f"merge-{stage}.json" for stage in get_args(Stage)}

    @property
    def stage(self) -> Stage | None:
        return next((stage for stage, path in self._paths.items() if path.exists()), None)

    @contextmanager
    def applying(self, shift: Shift, intent: Intent) -> Iterator[Git]:
        """As `Shift.applied`. Any commit is to be made with the `Git` that this gives."""
        writing, written, done = self._paths.values()
        with using(writing.parent):
            write_atomically(writing, intent.to_json(indent=2))
        with writing.open("rb") as file:
            # Git outlives a killed Council, and may still commit. It inherits this lock.
            holding = (file.fileno(),) if platform.lock_inheritably(file.fileno()) else ()
            shift = replace(shift, git=replace(shift.git, holding=holding))
            try:
                with shift.applied():
                    writing.replace(written)
                    try:
                        yield replace(shift.git, variables={"GIT_REFLOG_ACTION": intent.token})
                    except BaseException:
                        written.replace(writing)
                        raise
            except HalfDoneError:
                raise
            except BaseException:
                file.close()
                self.close()
                raise
        written.replace(done)

    def read(self, stage: Stage) -> Intent:
        path = self._paths[stage]
        with path.open("rb") as file:
            is_young = time.time() - os.fstat(file.fileno()).st_mtime < _SURVIVORS_SECONDS
            if stage != "done" and is_young and platform.is_locked(file.fileno()):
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
        for path in self._paths.values():
            path.unlink(missing_ok=True)
