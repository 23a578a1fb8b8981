"""Files of JSON lines, which any process may append to while others follow."""

import codecs
import io
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from council_tui.core.domain.record import Record
from council_tui.core.store.bounded_read import MIB
from council_tui.core.store.files import make_folder

_T = TypeVar("_T")
_SLICE_BYTES = 1 << 18
MAX_LINE_MIB = 16


def append_line(path: Path, record: Record) -> None:
    """One write in append mode, so lines from several processes never mix."""
    flags = os.O_RDWR | os.O_CREAT | os.O_APPEND
    if not os.access(path, os.F_OK):
        make_folder(path.parent)
    with os.fdopen(os.open(path, flags, 0o600), "r+b", buffering=0) as file:
        line = record.to_json().encode() + b"\n"
        if size := os.fstat(file.fileno()).st_size:
            file.seek(size - 1)
            # A line that a full disk cut short must not take this one with it.
            line = line if file.read(1) == b"\n" else b"\n" + line
        if file.write(line) != len(line):
            raise OSError(f"{path} took only part of a line. Is the disk full?")


class LineReader(Generic[_T]):
    """Each `read` returns the records that have been written since the last."""

    def __init__(
        self,
        path: Path,
        parse: Callable[[bytes], _T],
        on_restart: Callable[[], None] = lambda: None,
    ) -> None:
        """A file that has shrunk or been replaced is read from its start, after `on_restart`."""
        self._path, self._parse, self._on_restart = path, parse, on_restart
        self._offset = self._inode = 0
        self._is_in_long_line = False
        # How many lines were too long, or refused by `parse`.
        self.skipped = 0

    def __iter__(self) -> Iterator[_T]:
        """Every new record, with only a slice of the file in memory at a time."""
        while records := self.read(_SLICE_BYTES):
            yield from records

    def read(self, max_bytes: int | None = None) -> list[_T]:
        """Unfinished lines wait.

        With `max_bytes`, stop at the first line end after that many, and call again for more.
        """
        records: list[_T] = []
        parse = self._parse
        with suppress(OSError), self._path.open("rb") as file:
            stat = os.fstat(file.fileno())
            if self._offset and (stat.st_size < self._offset or stat.st_ino != self._inode):
                self._offset, self._is_in_long_line = 0, False
                self._on_restart()
            self._inode = stat.st_ino
            file.seek(self._offset)
            if not self._offset and file.peek(3).startswith(codecs.BOM_UTF8):
                self._offset = file.seek(3)
            while not (records and max_bytes) and (block := file.read(max_bytes or _SLICE_BYTES)):
                if self._is_in_long_line and b"\n" not in block:
                    self._offset += len(block)
                    continue
                lines = io.BytesIO(block + file.readline(MAX_LINE_MIB * MIB)).readlines()
                unfinished = b"" if lines[-1].endswith(b"\n") else lines.pop()
                self._offset += sum(map(len, lines))
                if self._is_in_long_line:
                    self._is_in_long_line = False
                    del lines[0]
                for line in lines:
                    try:
                        records.append(parse(line))
                    except ValueError:
                        self.skipped += bool(line.strip())
                if len(unfinished) >= MAX_LINE_MIB * MIB:
                    self.skipped += 1
                    self._is_in_long_line = True
                    self._offset += len(unfinished)
                elif unfinished:
                    break
        return records
