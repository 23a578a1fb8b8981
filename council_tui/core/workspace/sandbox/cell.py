"""One place where commands run: a folder that they may change, and a temporary one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from council_tui.core.workspace.sandbox.bounds import Access, Bounds
from council_tui.core.workspace.sandbox.places import CACHE_VARIABLES


class Backend(Protocol):
    PROGRAM: str

    def arguments(self, bounds: Bounds, cwd: Path) -> list[str]: ...

    def scratch_inside(self, bounds: Bounds) -> Path: ...


@dataclass(frozen=True)
class Cell:
    backend: Backend
    # Found once, on Council's own PATH.
    program: str
    bounds: Bounds
    home: Path

    def online(self) -> "Cell":
        return replace(self, bounds=replace(self.bounds, network=True))

    def around(self, argv: Sequence[str], cwd: Path) -> list[str]:
        return [self.program, *self.backend.arguments(self.bounds, self.shown(cwd)), *argv]

    def as_init(self) -> "Cell":
        return replace(self, bounds=replace(self.bounds, as_init=True))

    def shown(self, folder: Path) -> Path:
        """Where commands see a folder of the worktree."""
        for at, source in self.bounds.sources.items():
            if folder.is_relative_to(source):
                return at / folder.relative_to(source)
        return folder

    def showing(self, folder: Path) -> "Cell":
        """Commands can also read this folder of Council's own."""
        rules = {**self.bounds.rules, folder: Access.READ}
        return replace(self, bounds=replace(self.bounds, rules=rules))

    def variables(self, given: Mapping[str, str]) -> Mapping[str, str]:
        scratch = self.backend.scratch_inside(self.bounds)
        found = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch))
        for name, cache in CACHE_VARIABLES.items():
            own = Path(given.get(name) or self.home / cache)
            if self.bounds.access_to(own) not in (Access.WRITE, Access.THROWAWAY):
                found[name] = str(scratch / cache)
        return found

    def failure_in(self, output: str) -> str | None:
        """The sandbox's own complaint, if the command never started."""
        is_its_own = output.startswith(f"{Path(self.program).name}: ") and output.count("\n") <= 1
        return output.strip() if is_its_own else None
