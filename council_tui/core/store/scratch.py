"""The private temporary folders of confined commands."""

import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from council_tui.core.store.files import lock_at

_PREFIX = ".council-scratch-"
# Long enough for a folder that has just been made to be locked.
_YOUNGEST_SECONDS = 60
# A comment in most of the formats that it stands in for.
_STAND_IN = "# Council's sandbox hides this file.\n"


class Scratch:
    """Locked while it is in use, so that what a killed process has left can be told apart."""

    def __init__(self, parent: Path) -> None:
        self._made = tempfile.TemporaryDirectory(
            prefix=_PREFIX, dir=parent, ignore_cleanup_errors=True
        )
        top = Path(self._made.name)
        self._lock = lock_at(top / "lock", timeout=0)
        self._lock.acquire()
        self.folder, self.stand_in = top / "tmp", top / "hidden"
        for name in ("shared", "private"):
            (self.folder / name).mkdir(parents=True)
        self.stand_in.write_text(_STAND_IN)

    def file_with(self, text: str) -> Path:
        """To show in place of another."""
        descriptor, name = tempfile.mkstemp(dir=self._made.name)
        with open(descriptor, "wb") as file:  # noqa: PTH123
            file.write(os.fsencode(text))
        return Path(name)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._made.name))

    def remove(self) -> None:
        self._lock.release()
        self._made.cleanup()


def clear_abandoned(parent: Path) -> None:
    for top in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if time.time() - top.stat().st_mtime > _YOUNGEST_SECONDS:
                with lock_at(top / "lock", timeout=0):
                    shutil.rmtree(top, ignore_errors=True)
