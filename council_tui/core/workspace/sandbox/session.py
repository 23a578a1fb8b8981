"""One place where commands run: a folder that they may change, and a temporary one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from council_tui.core.domain.sandbox import Grants
from council_tui.core.workspace.sandbox import visible_paths
from council_tui.core.workspace.sandbox.policy import UNSEEN, Access, Bounds
from council_tui.core.workspace.sandbox.toolchains import Visible


class Backend(Protocol):
    NAME: str
    # Whether it can show one thing at another's path.
    MOUNTS: bool

    def program(self, environ: Mapping[str, str]) -> str | None: ...

    def gaps(self) -> list[str]:
        """What commands can still do here, each to follow "can"."""

    def arguments(self, bounds: Bounds, cwd: Path) -> list[str]: ...

    def scratch_inside(self, bounds: Bounds) -> Path: ...


@dataclass(frozen=True)
class Cell:
    backend: Backend
    # Found once, on Council's own PATH.
    program: str
    bounds: Bounds
    visible: Visible

    def granting(self, grants: Grants) -> "Cell":
        more = self.visible.copy()
        more.rules = dict(self.bounds.rules)
        for path in grants.paths:
            more.show(Path(path))
        bounds = replace(self.bounds, rules=more.rules, links=more.links, network=grants.network)
        return replace(self, bounds=bounds)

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
        if not self.backend.MOUNTS:
            found |= {"HOME": str(self._own_home), "GIT_CONFIG_NOSYSTEM": "1"}
            for name in (each for each in visible_paths.MOVED_BY.values() if each in given):
                if Path(given[name]).is_relative_to(self.visible.home):
                    found[name] = str(self._in_own_home(Path(given[name])))
        for name, cache in visible_paths.CACHE_VARIABLES.items():
            access = self.bounds.access_to(self.visible.place(cache))
            if access is Access.READ or (access is Access.HIDDEN and name in given):
                found[name] = str(scratch / cache)
        return found

    def furnish_home(self) -> None:
        """With no mounts, commands get another home, which links to what they may see in the real.

        A program stops at a settings file that it may not read, and not at one that is missing.
        """
        linked: list[Path] = []
        self._own_home.mkdir()
        for path, access in self.bounds.outermost_first():
            is_inside = self.visible.home in path.parents
            if is_inside and access not in UNSEEN and not any(map(path.is_relative_to, linked)):
                (link := self._in_own_home(path)).parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(self.bounds.source_of(path))
                linked.append(path)

    def failure_in(self, output: str) -> str | None:
        """The sandbox's own complaint, if the command never started."""
        is_its_own = output.startswith(f"{self.backend.NAME}: ") and output.count("\n") <= 1
        return output.strip() if is_its_own else None

    def lost_a_race(self, output: str) -> bool:
        """Something that was to be covered, such as a socket, went away as the sandbox started."""
        said = self.failure_in(output) or ""
        return said.startswith("bwrap: ") and not said.startswith(
            ("bwrap: execvp", "bwrap: Can't chdir")
        )

    @property
    def _own_home(self) -> Path:
        return self.bounds.scratch / "home"

    def _in_own_home(self, path: Path) -> Path:
        return self._own_home / path.relative_to(self.visible.home)
