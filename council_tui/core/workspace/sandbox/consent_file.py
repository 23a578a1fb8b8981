"""`sandbox-consent.json`: what the user has agreed that commands can do on this machine."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from council_tui.core.domain.errors import ConfigError
from council_tui.core.domain.record import Stored
from council_tui.core.store.files import editing, read_object
from council_tui.core.store.last_good import parsed


class _Consent(Stored):
    agreed: list[str] = Field(default_factory=list)


class ConsentFile:
    def __init__(self, data_directory: Path) -> None:
        self._path = data_directory / "sandbox-consent.json"

    def covers(self, gaps: Collection[str]) -> bool:
        with suppress(ConfigError):
            return set(gaps) <= set(parsed(_Consent, read_object(self._path), self._path).agreed)
        return False

    def add(self, gaps: Collection[str]) -> None:
        with editing(self._path) as data:
            data.setdefault("version", 1)
            data["agreed"] = sorted({*parsed(_Consent, data, self._path).agreed, *gaps})
