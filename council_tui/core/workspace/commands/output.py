"""What a command prints: without keys, its ends in memory, and all of it in a file if wanted."""

import codecs
from collections.abc import Callable
from pathlib import Path

from council_tui.core.domain.key_redaction import KeyGuard
from council_tui.core.domain.text import gap_marker
from council_tui.core.store.bounded_read import MIB

# Kept from each end of a command's output.
_END_CHARACTERS = 12_000
# A command that prints more than this is stopped: nothing could read it, and it burns a core.
MAX_OUTPUT_BYTES = 256 * MIB
# Within what `read` accepts.
MAX_LOG_BYTES = 15 * MIB


class Output:
    """Keys are redacted first, so a cut cannot leave half of one."""

    def __init__(
        self, guard: KeyGuard, on_text: Callable[[str], None] | None, log: Path | None = None
    ) -> None:
        self._guard, self.on_text, self._log = guard, on_text, log
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._held = self._head = self._tail = ""
        self._received = self._omitted = 0
        # None until there is a reason for the file.
        self.logged_bytes: int | None = None

    @property
    def is_flood(self) -> bool:
        return self._received > MAX_OUTPUT_BYTES

    @property
    def log(self) -> Path | None:
        return None if self.logged_bytes is None else self._log

    def add(self, data: bytes) -> None:
        self._received += len(data)
        text, self._held = self._guard.redact_stream(self._held + self._decoder.decode(data))
        self._keep(text)

    def end(self) -> None:
        text, self._held = self._held + self._decoder.decode(b"", final=True), ""
        self._keep(text)

    def text(self) -> str:
        return self._head + (gap_marker(self._omitted) if self._omitted else "") + self._tail

    def start_log(self) -> None:
        if self.logged_bytes is None and self._log:
            self.logged_bytes = 0
            self._write(self._head + self._tail)

    def _keep(self, text: str) -> None:
        if text and self.on_text:
            self.on_text(text)
        if len(self._head) + len(self._tail) + len(text) > 2 * _END_CHARACTERS:
            self.start_log()
        self._write(text)
        room = _END_CHARACTERS - len(self._head)
        self._head += text[:room]
        tail = self._tail + text[room:]
        self._omitted += len(tail[:-_END_CHARACTERS].encode())
        self._tail = tail[-_END_CHARACTERS:]

    def _write(self, text: str) -> None:
        if self._log is None or self.logged_bytes is None or self.logged_bytes > MAX_LOG_BYTES:
            return
        self.logged_bytes += len(data := text.encode())
        if self.logged_bytes > MAX_LOG_BYTES:
            data += b"\n[The rest was not kept: this file has reached 15 MiB.]\n"
        try:
            with self._log.open("ab") as file:
                file.write(data)
        except OSError:
            # The command's result matters more than its copy.
            self._log = None
