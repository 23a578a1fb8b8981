"""Reading a file that people edit, and living through their mistakes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from council_tui.core.domain.errors import ConfigError
from council_tui.core.domain.record import Record, problems

_T = TypeVar("_T")
_R = TypeVar("_R", bound=Record)


class LastGood(Generic[_T]):
    """The newest version that could be read, and what is wrong with any newer one."""

    def __init__(
        self, fallback: Callable[[], _T] | None = None, instead: str = "it is ignored"
    ) -> None:
        """Until there is a good version, `fallback` stands in. Without one, the fault is raised."""
        self._fallback, self._instead = fallback, instead
        self._seen: tuple[object] | None = None
        self._value: _T | None = None
        self._was_good = False
        self.problem: str | None = None

    def load(self, version: object, read: Callable[[], _T]) -> _T:
        """`read` is called whenever `version` has changed."""
        if self._seen != (version,) or self._value is None:
            try:
                self._value, self.problem, self._was_good = read(), None, True
            except ConfigError as error:
                if self._value is None and self._fallback is None:
                    raise
                if self._value is None and self._fallback:
                    self._value = self._fallback()
                meanwhile = "its last good version is in force" if self._was_good else self._instead
                self.problem = f"{error}\nUntil then, {meanwhile}."
            self._seen = (version,)
        assert self._value is not None
        return self._value


def parsed(kind: type[_R], data: dict[str, Any], path: Path) -> _R:
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        faults = "".join(f"\n  {line}" for line in problems(error)[:20])
        raise ConfigError(f"Correct these settings in {path}:{faults}") from None
