"""Bringing what a check has borrowed up to date with the tree that it checks.

The checkout's dependencies and builds belong to the checkout's files, which may differ.
"""

import os
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path

from council_tui.core.domain.results import CannotRun, Evidence
from council_tui.core.domain.text import clean, listing, one_line
from council_tui.core.store.shield import to_completion
from council_tui.core.workspace.command_variables import Toolchain
from council_tui.core.workspace.commands.launcher import Finished
from council_tui.core.workspace.dependencies.borrowing import withhold
from council_tui.core.workspace.dependencies.copying import copy_item
from council_tui.core.workspace.dependencies.installed_copies import refresh_installed_copies
from council_tui.core.workspace.dependencies.manifests import (
    Command,
    NewDependencies,
    new_dependencies,
)
from council_tui.core.workspace.dependencies.rebuilds import Stale, builds_first, stale_in
from council_tui.core.workspace.git.checkout import paths_changed_since
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.side_folder import SideFolder

# Takes new Python packages where the user's environment is outside the project, and not borrowed.
_PACKAGES = ".council-packages"
_GRANT = 'Grant the writer "network" for its whole run, in a follow-up or in security.toolGrants.'
_NO_MODULE = re.compile(
    r"(?im)^.*(cannot find (module|package)|no module named|(could not|failed to) (resolve|load))"
    r".*$"
)
_NO_SUCH_PACKAGE = re.compile(
    r"\b(E404|ETARGET|ERR_PNPM_FETCH_404|ERR_PNPM_NO_MATCHING_VERSION)\b|No matching distribution"
    r"|No solution found"
)
_NO_BUILD_TOOL = re.compile(r"No module named '(setuptools\w*|Cython|pybind11)'")
_UNREACHED = re.compile(r"Retrying|ConnectionError|Failed to fetch|\b40[13] ")

Runner = Callable[[Command, Mapping[str, str]], Awaitable[Finished]]


class CatchUp:
    """For one run of the check, in a worktree made for it."""

    def __init__(self, checkout: Git, worktree: Path, subfolder: str, *, online: bool) -> None:
        self._checkout, self._root, self._subfolder = checkout, worktree, subfolder
        self._online = online
        self._new, self._stale = NewDependencies(), list[Stale]()
        self._rebuilds: list[Command] = []
        self._failed: dict[CannotRun, tuple[Command, Finished]] = {}
        self._busy: set[str] = set()
        # For the check's own commands.
        self.variables: dict[str, str] = {}

    @property
    def has_failed_to_build(self) -> bool:
        return "rebuild" in self._failed

    def plan(self, tree: str, check: str, *, is_installed: bool) -> None:
        """It takes out what must not be run as it is, and blocks."""
        changed = paths_changed_since(self._checkout, tree)
        if not is_installed:
            self._new = new_dependencies(self._checkout.cwd, self._root, changed)
        refresh_installed_copies(self._checkout.cwd, self._root, changed)
        self._stale = stale_in(self._root, SideFolder(self._root).borrowing().items, changed)
        for command in filter(None, (each.rebuild for each in self._stale)):
            is_the_checks = command.argv[-1] == "build" and command.folder == self._subfolder
            is_the_checks = is_the_checks and builds_first(self._root, self._subfolder, check)
            self._rebuilds += [command] * (command not in self._rebuilds and not is_the_checks)
        self._take_out([each.item.path for each in self._stale])

    def plan_as(self, other: "CatchUp") -> None:
        """To learn whether its builds work on other sources. It blocks."""
        self._stale, self._rebuilds = other._stale, other._rebuilds
        self._take_out([each.item.path for each in self._stale])

    async def install_and_rebuild(
        self, run: Runner, toolchain: Toolchain, given: Mapping[str, str]
    ) -> None:
        for command in self._installs(toolchain, given) if self._online else ():
            if "install" not in self._failed and (ended := await run(command, {})).exit_code != 0:
                self._failed["install"] = command, ended
        for command in self._rebuilds:
            ended = await run(command, self.variables)
            if ended.exit_code and _NO_BUILD_TOOL.search(ended.output):
                # Most environments no longer have it. A proper build gets its own, and uv's
                # cache still holds the one that built the checkout.
                pip = _pip(toolchain, given)
                if toolchain.virtual_environment(given) and (self._online or pip[0] == "uv"):
                    pip += ["--no-deps", "--editable", ".", *["--offline"] * (not self._online)]
                    again = await run(Command(command.folder, pip), {})
                    ended = again if self._online or again.exit_code == 0 else ended
            if ended.exit_code != 0 or self._missing(command):
                self._failed.setdefault("rebuild", (command, ended))
            else:
                await to_completion(self._bring_back_what_is_not_built, command, toolchain.shown_at)

    def qualify(self, evidence: Evidence, output: str) -> None:
        """Say so, if the check's result does not speak for the tree."""
        passed = evidence.status == "passed"
        for folder in () if passed else SideFolder(self._root).borrowing().overlaid:
            name = re.escape(Path(folder).name)
            if re.search(rf"\b{name}\b.{{0,20}}resource busy|EBUSY.{{0,500}}\b{name}'", output):
                self._busy.add(folder)
        if self._qualify_by_dependencies(evidence, output):
            return
        if self.has_failed_to_build and (not passed or self._missing()):
            evidence.output_tail = clean(self._failed["rebuild"][1].output).rstrip()[-1500:] or None
            said = f"The project's build does not work in a worktree{self._why('rebuild')}"
            tool = _NO_BUILD_TOOL.search(evidence.output_tail or "")
            remedy = f"Install {tool[1] if tool else 'what it lacks'} in your checkout."
            _mark_not_run(evidence, "rebuild", f"{said} {remedy}")
        elif missing := self._missing():
            said = f"{missing[0].item.path} was built from an older {missing[0].source}."
            _mark_not_run(
                evidence, "rebuild", f"{said} Begin the check with the command that builds it."
            )
        elif self.has_failed_to_build:
            evidence.summary = f"{evidence.summary} It ran with no build{self._why('rebuild')}"

    def blame_the_change(self, evidence: Evidence) -> None:
        """Its build works on other sources."""
        command = " ".join(self._failed["rebuild"][0].argv)
        evidence.status, evidence.cannot_run = "failed", None
        evidence.summary = f"`{command}` failed to build the changed sources."

    def withhold_busy_overlays(self) -> bool:
        """Whether the check tried to remove an overlay, which is then taken out. It blocks."""
        items = SideFolder(self._root).borrowing().items
        self._take_out(
            busy := [e.path for e in items if e.kind == "build" and e.path in self._busy]
        )
        return bool(busy)

    def _qualify_by_dependencies(self, evidence: Evidence, output: str) -> bool:
        """Whether they settle it."""
        new, failure = self._new, self._failed.get("install")
        said = failure[1].output if failure else ""
        if _NO_SUCH_PACKAGE.search(said) and not _UNREACHED.search(said):
            evidence.status, evidence.cannot_run = "failed", None
            evidence.summary = f"The change's dependencies do not exist{self._why('install')}"
            return True
        if new.files and (not self._online or failure):
            said = f"The dependencies in {listing(new.files, 3)} were not installed"
            lacking = " ".join(each[0] for each in _NO_MODULE.finditer(output[-100_000:]))
            is_named = any(re.search(rf"""['" ]{re.escape(n)}['"/ ]""", lacking) for n in new.names)
            # A Python package's name need not be that of its module.
            is_named |= bool(new.requirements) and "No module named" in lacking
            if evidence.cannot_run or (evidence.status == "failed" and is_named):
                why = self._why("install") or f", since that takes the network. {_GRANT}"
                _mark_not_run(evidence, "install", f"{said}{why}")
                return True
            evidence.summary = f"{evidence.summary} {said}, so it ran with the checkout's."
        if new.removed:
            said = f"{listing(sorted(new.removed), 3)}, which the change no longer declares"
            evidence.summary = f"{evidence.summary} It may have used {said}."
        return False

    def _take_out(self, paths: list[str]) -> None:
        if paths:
            withhold(self._root, paths)

    def _bring_back_what_is_not_built(self, command: Command, shown_at: Path) -> None:
        for item in (each.item for each in self._stale if each.rebuild == command):
            place = self._root / item.path
            if item.is_folder and not os.path.lexists(place) and place.resolve() == place:
                copy_item(self._checkout, self._root, item, shown_at)

    def _installs(self, toolchain: Toolchain, given: Mapping[str, str]) -> list[Command]:
        commands, wanted = list(self._new.commands), self._new.requirements
        has_venv = toolchain.virtual_environment(given) is not None
        if not has_venv:
            # These would change an environment of the user's.
            commands = [each for each in commands if each.argv[0] != "poetry"]
        names = sorted(name for name in self._new.names if not name.startswith("-"))
        for each in [each for each in commands if each.argv[0] in ("npm", "pnpm") and names]:
            # Only the new packages' scripts are run. The project's own may want to write to git.
            commands.append(Command(each.folder, [each.argv[0], "rebuild", *names]))
        if wanted and not any(each.argv[0] == "uv" for each in commands):
            target = [] if has_venv else ["--target", str(toolchain.shown_at / _PACKAGES)]
            commands.append(Command(".", [*_pip(toolchain, given), *target, "--", *wanted]))
            if target:
                search = filter(None, [target[1], given.get("PYTHONPATH")])
                self.variables["PYTHONPATH"] = os.pathsep.join(search)
        return commands

    def _missing(self, after: Command | None = None) -> Sequence[Stale]:
        """The files that were taken out for being stale, and have not been built again."""
        files = (each for each in self._stale if each.source and not each.item.is_folder)
        gone = [each for each in files if not (self._root / each.item.path).exists()]
        return [each for each in gone if after in (None, each.rebuild)]

    def _why(self, what: CannotRun) -> str | None:
        if what not in self._failed:
            return None
        command, ended = self._failed[what]
        lines = clean(ended.start_failure or ended.output)[-4000:].strip().splitlines()
        causes = (line for line in lines if re.search(r"(?i)error.{15}|not found", line))
        cause = one_line(next(causes, lines[-1] if lines else "no message"), 160).rstrip(".")
        return f": `{' '.join(command.argv[:4])}` {ended.stopped or 'failed'} ({cause})."


def _pip(toolchain: Toolchain, given: Mapping[str, str]) -> list[str]:
    venv = toolchain.virtual_environment(given)
    if venv and not any(toolchain.on_disk(venv).glob("[bS]*/pip*")):
        return ["uv", "pip", "install"]
    return ["python3", "-m", "pip", "install", "--disable-pip-version-check"]


def _mark_not_run(evidence: Evidence, kind: CannotRun, cause: str) -> None:
    evidence.status, evidence.cannot_run = "not-run", kind
    evidence.summary = f"The tests cannot run here. {cause}"
