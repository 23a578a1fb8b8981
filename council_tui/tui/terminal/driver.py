"""Outliving the terminal for long enough to save the experts' work. Not for Windows."""

import io
from contextlib import suppress
from typing import Any

from textual.drivers.linux_driver import LinuxDriver


class _Output(io.FileIO):
    """Textual's writer dies of a failed write, and the app then blocks on its queue for good."""

    def write(self, data: Any) -> int:
        with suppress(OSError):
            return super().write(data)
        return len(data)


class HangUpSafeDriver(LinuxDriver):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        stderr = io.BufferedWriter(_Output(2, "w", closefd=False))
        self._file = io.TextIOWrapper(stderr, "utf-8", "replace")
