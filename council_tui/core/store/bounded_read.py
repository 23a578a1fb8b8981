"""Reading a whole file that could be of any size, or a pipe or device that never ends."""

import errno
import os
import select
import stat
import time
from pathlib import Path

MIB = 1_048_576
# For what people write, and for what Council has stored.
TYPED_MIB, STORED_MIB = 1, 256
# A secrets manager may serve a file as a named pipe, so one is waited for, but not for ever.
PIPE_SECONDS = 10


class TooLargeError(OSError):
    def __init__(self, max_mib: int) -> None:
        super().__init__(errno.EFBIG, f"it is larger than {max_mib} MiB")


def read_bounded(path: Path, max_mib: int = TYPED_MIB) -> bytes:
    """Raises an OSError whose `strerror` can follow "cannot be read:"."""
    with open(path, "rb", buffering=0, opener=_without_waiting) as file:
        found, deadline = os.fstat(file.fileno()), time.monotonic() + PIPE_SECONDS
        may_wait = os.name == "posix" and not stat.S_ISREG(found.st_mode)
        pieces, size = list[bytes](), 0
        while max(found.st_size, size) <= max_mib * MIB:
            left = deadline - time.monotonic()
            if may_wait and (left <= 0 or not select.select([file], [], [], left)[0]):
                cause = f"it is a pipe or device that did not end within {PIPE_SECONDS} s"
                raise OSError(errno.ETIMEDOUT, cause)
            if (piece := file.read(max(found.st_size, 65_536))) == b"":
                return b"".join(pieces)
            if piece:
                pieces.append(piece)
                size += len(piece)
    raise TooLargeError(max_mib)


def _without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))
