"""`check.json`: the test command that was confirmed for each folder of a workspace."""

from pathlib import Path

from pydantic import Field

from council_tui.core.domain.record import Stored
from council_tui.core.store.files import editing, part, read_object
from council_tui.core.store.last_good import parsed


class _Checks(Stored):
    # An empty command is the choice of none.
    commands: dict[str, str] = Field(default_factory=dict)


class CheckFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def confirmed(self, subfolder: str) -> str | None:
        return parsed(_Checks, read_object(self.path), self.path).commands.get(subfolder)

    def confirm(self, subfolder: str, command: str) -> None:
        if self.confirmed(subfolder) != command:
            with editing(self.path) as data:
                data.setdefault("version", 1)
                part(data, "commands", {})[subfolder] = command
