"""Whether the sandbox works on this machine, and opening a cell in it."""

import asyncio
import os
import shutil
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from council_tui.core.domain.config import SandboxMode, Security
from council_tui.core.domain.errors import WorkspaceError
from council_tui.core.domain.sandboxing import SandboxState
from council_tui.core.domain.text import one_line
from council_tui.core.store.blocking import to_completion
from council_tui.core.store.files import make_folder
from council_tui.core.store.paths import Paths, pi_folder
from council_tui.core.workspace.git import Git
from council_tui.core.workspace.sandbox import bubblewrap, places, rules, seatbelt
from council_tui.core.workspace.sandbox.bounds import Access, Bounds
from council_tui.core.workspace.sandbox.cell import Backend, Cell
from council_tui.core.workspace.sandbox.relocation import relocated
from council_tui.core.workspace.sandbox.rules import Rules, real, ruled
from council_tui.core.workspace.sandbox.scratch import Scratch, clear_abandoned
from council_tui.core.workspace.worktrees import Worktrees

_BACKENDS: Mapping[str, Backend] = {"linux": bubblewrap, "darwin": seatbelt}


@dataclass(frozen=True)
class _Working:
    backend: Backend
    program: str
    # Whether build tools' folders can be given a throwaway layer.
    has_layers: bool


class Sandbox:
    def __init__(
        self,
        git: Git,
        paths: Paths,
        worktrees: Worktrees,
        environ: Mapping[str, str],
        roster_files: Callable[[], Iterable[Path]],
    ) -> None:
        self._git, self._paths, self._worktrees = git, paths, worktrees
        self._environ, self._roster_files = environ, roster_files
        self._home = real(environ.get("HOME") or Path.home())

    def state(self, mode: SandboxMode) -> SandboxState:
        """The first call tries the sandbox, and blocks."""
        if mode == "off":
            return SandboxState(mode=mode, active=False, reason='security.sandbox is "off".')
        if isinstance(tried := self._tried, str):
            return SandboxState(mode=mode, active=False, reason=tried)
        return SandboxState(mode=mode, active=True, program=Path(tried.program).name)

    def can_relocate(self, security: Security) -> bool:
        """Whether commands can be shown a worktree at the checkout's own path."""
        hides_too_much = self._home.is_relative_to(top := self._paths.top)
        hides_too_much |= real(self._paths.worktrees).is_relative_to(top)
        is_active = self.state(security.sandbox).active
        return is_active and _BACKENDS[sys.platform] is bubblewrap and not hides_too_much

    def can_overlay(self, layers: Mapping[Path, Path]) -> bool:
        """It is tried, since it depends on the disks that each folder and its layer are on."""
        if isinstance(working := self._tried, str):
            return False
        found, anywhere = dict.fromkeys(layers, Access.WRITE), Path(os.devnull)
        return not self._try(working, Bounds(found, anywhere, anywhere, False, layers=layers))

    def own_files(self) -> list[Path]:
        """Council's data, the roster and Pi's logins, which no expert may read or change."""
        paths = self._paths
        settings = paths.config, paths.compositions, paths.policy, paths.assessment
        records = paths.data, paths.ledger, paths.telemetry, paths.state
        logins = [pi_folder(self._environ) / name for name in ("auth.json", "models.json")]
        return [real(path) for path in (*settings, *records, *logins, *self._roster_files())]

    @asynccontextmanager
    async def cell(
        self, root: Path, mode: SandboxMode, *, network: bool = False, installer: str | None = None
    ) -> AsyncIterator[Cell | None]:
        """For commands that may change `root`. None if they are to run unconfined.

        `installer` is the package manager whose downloads are kept, or "" for any.
        """
        state = await asyncio.to_thread(self.state, mode)
        if state.obstacle:
            raise WorkspaceError(state.obstacle)
        if not state.active or isinstance(working := self._tried, str):
            yield None
            return
        root = real(root)
        found = await asyncio.to_thread(self._rules, root, working.has_layers, installer)
        scratch = Scratch(parent := self._worktrees.scratch_parent())
        try:
            await asyncio.to_thread(clear_abandoned, parent)
            bounds = Bounds(found, scratch.folder, scratch.stand_in, network)
            bounds = await asyncio.to_thread(relocated, bounds, self._git, root, scratch)
            yield Cell(working.backend, working.program, bounds, self._home)
        finally:
            await to_completion(scratch.remove)

    def _rules(self, root: Path, has_layers: bool, installer: str | None) -> Rules:
        top, home, git = self._paths.top, self._home, self._git
        found = rules.machine_rules(self._environ, [home]) | (self._layers() if has_layers else {})
        found |= ruled([top], Access.READ)
        if installer is not None:
            found |= ruled(self._download_caches(installer), Access.WRITE)
        logins = places.CREDENTIALS + (places.REGISTRY_LOGINS if installer is None else ())
        hidden = [*(home / name for name in logins), *self.own_files(), self._paths.worktrees]
        # In place, the project's tests need these as they would in a terminal.
        hidden += rules.ignored_secrets(git) if root != top else ()
        hidden += [git.internal_path("git-crypt")] if (top / ".git").exists() else []
        if cargo := self._environ.get("CARGO_HOME") if installer is None else None:
            hidden += [Path(cargo, name) for name in ("credentials", "credentials.toml")]
        # Those that do not exist yet too, since a cell may be open for hours.
        found |= dict.fromkeys(map(real, hidden), Access.HIDDEN)
        found |= {root: Access.WRITE} | rules.git_rules(git.at(root))
        found |= ruled(filter(None, [git.at(root).side_settings]), Access.READ)
        return found | rules.pinned(found, root)

    def _layers(self) -> Rules:
        tools = [self._home / name for name in places.TOOL_FOLDERS]
        named = (self._environ.get(name, "") for name in places.TOOL_VARIABLES)
        tools += [Path(each) for value in named for each in value.split(os.pathsep) if each]
        found = {real(each) for each in tools if each.is_absolute() and each.is_dir()}
        # Not one inside another, nor one that holds more than a tool's own files.
        found -= {self._home, *self._home.parents, *self._paths.top.parents, self._paths.top}
        return ruled((each for each in found if found.isdisjoint(each.parents)), Access.THROWAWAY)

    def _download_caches(self, installer: str) -> list[Path]:
        """A known package manager's are made if need be. Any other command gets those there are."""
        known = places.DOWNLOAD_CACHES
        for name in known.get(installer, ()):
            if sys.platform == "darwin" or not name.startswith("Library/"):
                with suppress(OSError):
                    make_folder(self._home / name)
        names = known.get(installer) or [name for each in known.values() for name in each]
        moved = filter(None, [self._environ.get("NPM_CONFIG_CACHE")])
        return [*(self._home / name for name in names), *map(Path, moved)]

    @cached_property
    def _tried(self) -> _Working | str:
        """How it works here, or why it does not."""
        if (backend := _BACKENDS.get(sys.platform)) is None:
            return "Council has no sandbox for this operating system."
        if (program := shutil.which(backend.PROGRAM, path=self._environ.get("PATH"))) is None:
            package = "bubblewrap" if backend is bubblewrap else backend.PROGRAM
            return f"{package} is not installed. Install it, and start Council again."
        # Layers take bubblewrap 0.11 and Linux 5.11.
        for has_layers in (True, False) if backend is bubblewrap else (False,):
            working = _Working(backend, program, has_layers)
            # Nothing is written, so that a full disk cannot pass for a machine with no sandbox.
            found, anywhere = self._layers() if has_layers else {}, Path(os.devnull)
            if not (complaint := self._try(working, Bounds(found, anywhere, anywhere, False))):
                return working
        return f"{Path(program).name} cannot start here: {complaint.rstrip('.')}."

    def _try(self, working: _Working, bounds: Bounds) -> str:
        """Its complaint, if it has one."""
        cell = Cell(working.backend, working.program, bounds, self._home)
        try:
            argv = cell.around(["/bin/sh", "-c", ":"], Path("/"))
            ended = subprocess.run(argv, capture_output=True, env={}, timeout=20)
        except OSError as error:
            return error.strerror or str(error)
        except subprocess.TimeoutExpired:
            return "it did not answer"
        said = one_line(ended.stderr.decode(errors="replace"), 200)
        return (said or f"it exited with {ended.returncode}") if ended.returncode else ""
