"""Writing to stdout and stderr, whatever they are connected to. Loads nothing heavy."""

import io
import os
import sys


def prepare() -> None:
    for name in ("stdin", "stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            # The caller closed it.
            setattr(sys, name, io.TextIOWrapper(io.FileIO(os.devnull, "r+"), "utf-8"))
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def say(text: str) -> None:
    write(f"{text}\n".encode(sys.stdout.encoding, "replace"))


def write(data: bytes) -> None:
    """A reader that has left had all it wanted, so the command's own exit code stands."""
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError as error:
        _abandon(sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise


def aside(text: str) -> None:
    """To stderr. A closed terminal is no reason to stop the work."""
    try:
        print(text, file=sys.stderr, flush=True)
    except OSError:
        _abandon(sys.stderr.fileno())


def _abandon(descriptor: int) -> None:
    """Python would flush it again on exit, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
