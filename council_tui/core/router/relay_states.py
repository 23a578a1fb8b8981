"""`router/`: the key of `router serve`, and the state of its clients' conversations."""

import secrets
from contextlib import suppress
from pathlib import Path
from typing import Literal

from council_tui.core.domain.record import Record
from council_tui.core.router.state import RouterState
from council_tui.core.store.bounded_read import read_bounded
from council_tui.core.store.files import lock_beside, using, write_atomically
from council_tui.core.store.json_lines import LineReader, append_line

_KEPT = 10_000


class _Row(Record):
    version: Literal[1] = 1
    # The reply that was given in this state, or the entry at which it changed.
    entry: str
    state: RouterState


class RelayStates:
    """The newest 10,000 are kept. They hold no text of any conversation."""

    def __init__(self, data: Path) -> None:
        self._path = data / "router" / "states.jsonl"
        self._states = {
            row.entry: row.state for row in LineReader(self._path, _Row.model_validate_json)
        }

    def get(self, entry: str) -> RouterState | None:
        return self._states.get(entry)

    def put(self, entry: str, state: RouterState) -> None:
        self._states.pop(entry, None)
        self._states[entry] = state
        with using(self._path.parent):
            append_line(self._path, _Row(entry=entry, state=state))
            if len(self._states) > 2 * _KEPT:
                self._states = dict(list(self._states.items())[-_KEPT:])
                rows = (_Row(entry=id, state=each).to_json() for id, each in self._states.items())
                write_atomically(self._path, "\n".join(rows) + "\n")


def key_file(data: Path) -> Path:
    """Made, with a new key, if there is none."""
    path = data / "router" / "key"
    with using(path.parent), lock_beside(path):
        with suppress(FileNotFoundError):
            if read_bounded(path).strip():
                return path
        write_atomically(path, f"council-{secrets.token_hex(24)}\n")
    return path
