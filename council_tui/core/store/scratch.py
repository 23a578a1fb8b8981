"""Temporary folders, and sweeping up those that a killed process has left."""

import tempfile  # noqa: TID251
import time
from contextlib import suppress
from pathlib import Path

from council_tui.core.store import platform
from council_tui.core.store.files import lock_at, remove_folder

_PREFIX = ".council-scratch-"
# Long enough for a folder that has just been made to be locked.
_YOUNGEST_SECONDS = 60


class Scratch:
    """A private folder. It is locked while in use, so that an abandoned one can be told apart."""

    def __init__(self, parent: Path) -> None:
        self._made = tempfile.TemporaryDirectory(
            prefix=_PREFIX, dir=parent, ignore_cleanup_errors=True
        )
        self._top = Path(self._made.name)
        self._lock = lock_at(self._top / "lock", timeout=0)
        self._lock.acquire()
        self.folder = self._top / "tmp"
        self.folder.mkdir()

    def __enter__(self) -> Path:
        return self.folder

    def __exit__(self, *_: object) -> None:
        self.remove()

    def remove(self) -> None:
        self._lock.release()
        self._made.cleanup()


def clear_abandoned(parent: Path) -> None:
    for top in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if platform.is_ours(top) and time.time() - top.stat().st_mtime > _YOUNGEST_SECONDS:
                with lock_at(top / "lock", timeout=0):
                    remove_folder(top)
