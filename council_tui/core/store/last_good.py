"""Reading a file that people edit, and living through their mistakes."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from council_tui.core.domain.errors import ConfigError
from council_tui.core.domain.record import Record, problems
from council_tui.core.domain.unknown_keys import UnknownKey, unknown_keys

NO_WORK = "No model is called until that is corrected."
_MOST_NAMED = 20

_T = TypeVar("_T")
_R = TypeVar("_R", bound=Record)


class LastGood(Generic[_T]):
    """The newest version that could be read, and what is wrong with any newer one."""

    def __init__(self, fallback: Callable[[], _T] | None = None) -> None:
        """Until there is a good version, `fallback` stands in. Without one, the fault is raised."""
        self._fallback = fallback
        self._seen: tuple[object] | None = None
        self._value: _T | None = None
        self._was_good = False
        self.fault: str | None = None

    @property
    def problem(self) -> str | None:
        meanwhile = "its last good version is in force" if self._was_good else "it is ignored"
        return self.fault and f"{self.fault}\nUntil then, {meanwhile}."

    def load(self, version: object, read: Callable[[], _T]) -> _T:
        """`read` is called whenever `version` has changed."""
        if self._seen != (version,) or self._value is None:
            try:
                self._value, self.fault, self._was_good = read(), None, True
            except ConfigError as error:
                if self._value is None and self._fallback is None:
                    raise
                if self._value is None and self._fallback:
                    self._value = self._fallback()
                self.fault = str(error)
            self._seen = (version,)
        assert self._value is not None
        return self._value


def parsed(kind: type[_R], data: dict[str, Any], path: Path) -> _R:
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        lines = [*problems(error)[:_MOST_NAMED], *misspellings(kind, data)[:_MOST_NAMED]]
        faults = "".join(f"\n  {line}" for line in lines)
        raise ConfigError(f"Correct these settings in {path}:{faults}") from None


def misspellings(kind: type[Record], data: dict[str, Any]) -> list[UnknownKey]:
    """A key that resembles none may be its author's own, or that of a later release."""
    return [each for each in unknown_keys(kind, data) if each.likely]


def key_warnings(path: Path, keys: Sequence[UnknownKey]) -> list[str]:
    """The folder comes last, since a narrow screen shows only the start."""
    return [f"{path.name}: {each} The file is in {path.parent}." for each in keys[:_MOST_NAMED]]
