"""A JSON file that both people and Council edit."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Generic, TypeVar

from council_tui.core.domain.record import Record
from council_tui.core.store.files import editing, fingerprint, read_object
from council_tui.core.store.last_good import LastGood, key_warnings, misspellings, parsed

_R = TypeVar("_R", bound=Record)


class EditedFile(Generic[_R]):
    def __init__(self, path: Path, kind: type[_R]) -> None:
        self.path, self._kind = path, kind
        self._last = LastGood(kind)
        self._misspelt: list[str] = []

    def load(self) -> _R:
        return self._last.load(fingerprint(self.path), self._read)

    def problem(self) -> str | None:
        """Why it cannot be read, if so."""
        self.load()
        return self._last.problem

    def warnings(self) -> list[str]:
        return [problem] if (problem := self.problem()) else self._misspelt

    def _read(self) -> _R:
        found = parsed(self._kind, data := read_object(self.path), self.path)
        self._misspelt = key_warnings(self.path, misspellings(self._kind, data))
        return found

    @contextmanager
    def _editing(self) -> Iterator[tuple[dict[str, Any], _R]]:
        """The data to change, and what it says now. A faulty file is not written to."""
        with editing(self.path) as data:
            yield data, parsed(self._kind, data, self.path)
