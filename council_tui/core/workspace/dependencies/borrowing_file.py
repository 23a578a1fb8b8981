"""`borrowing.json`: what the user does not want a worktree to borrow from this checkout."""

from pathlib import Path

from pydantic import Field

from council_tui.core.domain.record import Stored
from council_tui.core.store.files import editing, read_object
from council_tui.core.store.last_good import parsed


class _Choices(Stored):
    off: list[str] = Field(default_factory=list)


class BorrowingFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def switched_off(self) -> set[str]:
        return set(parsed(_Choices, read_object(self.path), self.path).off)

    def switch(self, path: str, on: bool) -> None:
        with editing(self.path) as data:
            off = set(parsed(_Choices, data, self.path).off) - {path}
            data.setdefault("version", 1)
            data["off"] = sorted(off if on else off | {path})
