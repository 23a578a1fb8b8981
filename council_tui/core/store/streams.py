"""`observability/ID.jsonl`: appending to an event stream, and following one."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from council_tui.core.domain.events import AssistantText, Ended, Event, Final, Note, ToolOutput
from council_tui.core.domain.record import now
from council_tui.core.domain.runs import Run
from council_tui.core.store.files import make_folder


class StreamWriter:
    """Write errors never affect a run, so none is raised."""

    def __init__(self, path: Path, run: Run, max_bytes: int, max_events: int | None) -> None:
        self._run = run
        self._bytes_left, self._max_events = max_bytes, max_events
        self._lines = 0
        self._truncated = False
        self._file: int | None = None
        with suppress(OSError):
            make_folder(path.parent)
            self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)

    def write(self, event: Event) -> None:
        is_outcome = isinstance(event, Ended | Final)
        if self._truncated and not is_outcome:
            return
        line = self._encode(event)
        if not is_outcome and (len(line) > self._bytes_left or self._lines == self._max_events):
            self._truncated = True
            text = "This transcript reached its size limit. The expert goes on working."
            line = self._encode(Note(kind="stream_truncated", text=text))
        self._bytes_left -= len(line)
        self._lines += 1
        if self._file is not None:
            with suppress(OSError):
                os.write(self._file, line)

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None

    def _encode(self, event: Event) -> bytes:
        run = self._run
        stamp = {"t": now(), "execution_id": run.id, "role": run.role, "model": run.model}
        numbered = isinstance(event, AssistantText | ToolOutput)
        extra = {"attempt": 1, "line": self._lines + 1} if numbered else {"attempt": 1}
        return event.model_copy(update=stamp | extra).to_json().encode() + b"\n"


class StreamReader:
    """Each `read` returns the events that have been written since the last."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0

    def read(self, max_bytes: int | None = None) -> list[Event]:
        """Unfinished lines wait; damaged lines and unknown kinds are skipped.

        A file that has shrunk is read again from its start.
        With `max_bytes`, stop at the first line end after that many, and call again for more.
        """
        events: list[Event] = []
        validate = _adapter().validator.validate_json
        with suppress(OSError), self._path.open("rb") as file:
            if os.fstat(file.fileno()).st_size < self._offset:
                self._offset = 0
            file.seek(self._offset)
            while not events and (lines := file.readlines(max_bytes or -1)):
                for line in lines:
                    if not line.endswith(b"\n"):
                        return events
                    self._offset += len(line)
                    try:
                        events.append(validate(line))
                    except ValidationError:
                        continue
        return events


@cache
def _adapter() -> TypeAdapter[Event]:
    return TypeAdapter(Event)
