"""Bringing what a check has borrowed up to date with the tree that it checks.

The checkout's dependencies and builds belong to the checkout's files, which may differ.
"""

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path

from council_tui.core.domain.results import Evidence, Hindrance
from council_tui.core.domain.text import clean, listing
from council_tui.core.store.blocking import to_completion
from council_tui.core.workspace.checkout import paths_changed_since
from council_tui.core.workspace.dependencies.dependencies import withhold
from council_tui.core.workspace.dependencies.manifests import (
    Command,
    NewDependencies,
    new_dependencies,
)
from council_tui.core.workspace.dependencies.rebuilds import Stale, builds_first, stale_in
from council_tui.core.workspace.git import Git
from council_tui.core.workspace.processes import Finished
from council_tui.core.workspace.side_folder import SideFolder
from council_tui.core.workspace.toolchain import Toolchain

# Takes new Python packages where the user's environment is outside the project, and not borrowed.
_PACKAGES = ".council-packages"
_GRANT = 'Grant the writer "network" for its whole run, in a follow-up or in security.toolGrants.'

Runner = Callable[[Command, Mapping[str, str]], Awaitable[Finished]]


class CatchUp:
    """For one run of the check, in a worktree made for it."""

    def __init__(self, checkout: Git, worktree: Path, subfolder: str, *, online: bool) -> None:
        self._checkout, self._root, self._subfolder = checkout, worktree, subfolder
        self._online = online
        self._new, self._stale = NewDependencies(), list[Stale]()
        self._rebuilds: list[Command] = []
        self._failed: dict[Hindrance, tuple[Command, Finished]] = {}
        # For the check's own commands.
        self.variables: dict[str, str] = {}

    def plan(self, tree: str, check: str, *, is_installed: bool) -> None:
        """It takes out what must not be run as it is, and blocks."""
        changed = paths_changed_since(self._checkout, tree)
        if not is_installed:
            self._new = new_dependencies(self._checkout.cwd, self._root, changed)
        borrowing = SideFolder(self._root).borrowing()
        self._stale = stale_in(self._root, borrowing.items, changed)
        # A build may remove its output folder, which an overlay does not allow.
        items = (each.item for each in self._stale)
        if out := [i.path for i in items if not i.is_folder or i.path in borrowing.overlaid]:
            withhold(self._root, out)
        for command in filter(None, (each.rebuild for each in self._stale)):
            is_the_checks = command.argv[-1] == "build" and command.folder == self._subfolder
            is_the_checks = is_the_checks and builds_first(self._root, self._subfolder, check)
            self._rebuilds += [command] * (command not in self._rebuilds and not is_the_checks)

    async def carry_out(self, run: Runner, toolchain: Toolchain, given: Mapping[str, str]) -> None:
        quiet = {"YARN_ENABLE_SCRIPTS": "false", "YARN_IGNORE_SCRIPTS": "true"}
        for command in self._installs(toolchain, given) if self._online else ():
            if (ended := await run(command, quiet)).exit_code != 0:
                self._failed.setdefault("install", (command, ended))
        for command in self._rebuilds:
            ended = await run(command, self.variables)
            if self._online and "setuptools" in ended.output and ended.exit_code:
                # Most environments no longer have it, and a proper build fetches its own.
                pip = _pip(toolchain, given)
                again = Command(command.folder, [*pip, "--no-deps", "--editable", "."])
                ended = await run(again, {}) if toolchain.virtual_environment(given) else ended
            if ended.exit_code != 0 or self._missing(command):
                self._failed.setdefault("rebuild", (command, ended))
                old = (each.item for each in self._stale if each.rebuild == command)
                await to_completion(withhold, self._root, [i.path for i in old if i.is_folder])

    def qualify(self, evidence: Evidence, output: str) -> None:
        """Say so, if the check's result does not speak for the tree."""
        new, passed = self._new, evidence.status == "passed"
        if new.files and (not self._online or "install" in self._failed):
            said = f"The dependencies in {listing(new.files, 3)} were not installed"
            why = self._why("install") or f", since that takes the network. {_GRANT}"
            if evidence.cannot_run or (not passed and any(n in output for n in new.names)):
                _bar(evidence, "install", f"{said}{why}")
                return
            evidence.summary = f"{evidence.summary} {said}, so it ran with the checkout's."
        if "rebuild" in self._failed and not (passed and not self._missing()):
            command, ended = self._failed["rebuild"]
            evidence.output_tail = clean(ended.output).rstrip()[-1500:] or None
            if not _lacks_tools(ended):
                evidence.status, evidence.cannot_run = "failed", None
                evidence.summary = (
                    f"`{' '.join(command.argv)}` failed to build the changed sources."
                )
                return
            remedy = f"Install what it needs in the checkout, or else: {_GRANT}"
            _bar(evidence, "rebuild", f"The changed sources were not built{self._why('rebuild')}")
            evidence.summary = f"{evidence.summary} {remedy}"
        elif missing := self._missing():
            said = f"{missing[0].item.path} was built from an older {missing[0].source}."
            _bar(evidence, "rebuild", f"{said} Begin the check with the command that builds it.")
        elif "rebuild" in self._failed:
            evidence.summary = f"{evidence.summary} It ran with no build{self._why('rebuild')}"

    def _installs(self, toolchain: Toolchain, given: Mapping[str, str]) -> list[Command]:
        commands, wanted = list(self._new.commands), self._new.requirements
        has_venv = toolchain.virtual_environment(given) is not None
        if not has_venv:
            # These would change an environment of the user's.
            commands = [each for each in commands if each.argv[0] != "poetry"]
        if wanted and not any(each.argv[0] == "uv" for each in commands):
            target = [] if has_venv else ["--target", str(toolchain.shown_at / _PACKAGES)]
            commands.append(Command(".", [*_pip(toolchain, given), *target, "--", *wanted]))
            if target:
                search = filter(None, [target[1], given.get("PYTHONPATH")])
                self.variables["PYTHONPATH"] = os.pathsep.join(search)
        return commands

    def _missing(self, after: Command | None = None) -> Sequence[Stale]:
        """The files that were taken out for being stale, and have not been built again."""
        files = (each for each in self._stale if not each.item.is_folder)
        gone = [each for each in files if not (self._root / each.item.path).exists()]
        return [each for each in gone if after in (None, each.rebuild)]

    def _why(self, what: Hindrance) -> str | None:
        if what not in self._failed:
            return None
        command, ended = self._failed[what]
        last = clean(ended.start_failure or ended.output).strip()[-300:].rpartition("\n\n")[2]
        return f": `{' '.join(command.argv[:4])}` {ended.stopped or 'failed'}. {last}".rstrip()


def _pip(toolchain: Toolchain, given: Mapping[str, str]) -> list[str]:
    venv = toolchain.virtual_environment(given)
    if venv and not any(toolchain.on_disk(venv).glob("[bS]*/pip*")):
        return ["uv", "pip", "install"]
    return ["python3", "-m", "pip", "install", "--disable-pip-version-check"]


def _lacks_tools(ended: Finished) -> bool:
    signs = (
        "No module named",
        "command not found",
        "Python.h: No such",
        "No such file or directory: '",
    )
    return ended.exit_code in (None, 126, 127) or any(each in ended.output for each in signs)


def _bar(evidence: Evidence, kind: Hindrance, cause: str) -> None:
    evidence.status, evidence.cannot_run = "not-run", kind
    evidence.summary = f"The tests cannot run here. {cause}"
