"""Reading an execution's recorded stream, and following it to its end: `Council.recording`."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.events import AnyEvent, Event
from council_tui.core.domain.record import ID_PATTERN
from council_tui.core.domain.text import listing, one_line
from council_tui.core.store.json_lines import LineReader
from council_tui.core.store.transcript_streams import any_event

# A line as it was written, and its event.
Line = tuple[bytes, Event | AnyEvent]
_SLICE_BYTES = 1 << 17


class Recording:
    """It needs only a folder of streams, and no configuration. Its methods block."""

    def __init__(self, folder: Path, id: str | None) -> None:
        self._path = _stream(folder, id)
        self._reader = LineReader[Line](self._path, lambda raw: (raw, any_event(raw)))

    @property
    def skipped(self) -> int:
        """How many lines could not be read."""
        return self._reader.skipped

    def drain(self, show: Callable[[Sequence[Line]], None]) -> set[str]:
        """Show what is new. Returns the kinds that it met."""
        kinds: set[str] = set()
        while lines := self._reader.read(_SLICE_BYTES):
            show(lines)
            kinds.update(event.kind for _, event in lines)
        return kinds

    def follow(
        self,
        show: Callable[[Sequence[Line]], None],
        interval_ms: int,
        timeout_ms: int,
        quiet_ms: int,
    ) -> str:
        """Returns why it stopped."""
        began = heard = time.monotonic()
        has_outcome = False
        while self._path.exists():
            if kinds := self.drain(show):
                heard = time.monotonic()
            has_outcome |= bool(kinds & {"completed", "failed", "stopped"})
            if "delegation_final" in kinds:
                return "delegation finished"
            if has_outcome and time.monotonic() - heard >= quiet_ms / 1000:
                return f"no final marker within {quiet_ms} ms of silence after the outcome"
            if (left := timeout_ms / 1000 - (time.monotonic() - began)) <= 0:
                return f"timed out after {timeout_ms} ms; the expert may still be at work"
            time.sleep(min(left, interval_ms / 1000))
        raise CouncilError(f"The stream {self._path} was deleted.")


def _stream(folder: Path, id: str | None) -> Path:
    if id and ID_PATTERN.fullmatch(id) and (path := folder / f"{id}.jsonl").is_file():
        return path
    ids = sorted((path.stem for path in folder.glob("*.jsonl")), reverse=True)
    fault = f"There is no stream of {one_line(id, 200)}" if id else "--exec needs an execution's id"
    if not ids:
        raise CouncilError(f"{fault}. {folder} has none: is recording on?")
    raise CouncilError(f"{fault}. The newest in {folder}: {listing(ids, 20)}.")
