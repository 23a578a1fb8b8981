"""`Checks`: which check applies, and its result on a tree."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from council_tui.core.checks.choose_command import Check, check_of, resolve_check
from council_tui.core.checks.results import Reuse, SavedResult, has_ended
from council_tui.core.checks.runner import overall, run_check_on_tree
from council_tui.core.domain.errors import ConfigError, CouncilError
from council_tui.core.domain.record import Stored, new_id
from council_tui.core.domain.results import Evidence
from council_tui.core.domain.roles import RoleId
from council_tui.core.domain.runs import Run, Work
from council_tui.core.domain.sandbox_grants import Grants
from council_tui.core.store.files import editing, part, read_object
from council_tui.core.store.last_good import parsed
from council_tui.core.store.shield import to_completion
from council_tui.core.store.store import Store
from council_tui.core.workspace.repository import Repository


class _ConfirmedCommands(Stored):
    # An empty command is the choice of none.
    commands: dict[str, str] = Field(default_factory=dict)


class CheckFile:
    """`check.json`: the test command that was confirmed for each folder of a workspace."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def confirmed(self, subfolder: str) -> str | None:
        return parsed(_ConfirmedCommands, read_object(self.path), self.path).commands.get(subfolder)

    def confirm(self, subfolder: str, command: str) -> None:
        if self.confirmed(subfolder) != command:
            with editing(self.path) as data:
                data.setdefault("version", 1)
                part(data, "commands", {})[subfolder] = command


class Checks:
    def __init__(self, store: Store, repository: Repository) -> None:
        self._store, self._repository = store, repository
        self._redact = repository.git.guard.redact
        self._file = CheckFile(store.paths.workspace_data / "check.json")

    def confirmed(self) -> str | None:
        """For this folder. It is empty if the user has chosen to have none."""
        return self._file.confirmed(self._store.paths.subfolder)

    def confirm(self, command: str) -> None:
        self._file.confirm(self._store.paths.subfolder, self._redact(command.strip()))

    def for_new_work(
        self, given: str | None, *, subfolder: str | None = None, role: RoleId | None = None
    ) -> Check | None:
        """By default in this folder. With `role`, it has the grants that such a writer will."""
        config, subfolder = self._store.config.load(), subfolder or self._store.paths.subfolder
        confirmed = None if given else self._file.confirmed(subfolder)
        check = resolve_check(given and self._redact(given), config, confirmed, None)
        network = role is not None and "network" in config.security.tool_grants.get(role, ())
        return check and replace(check, subfolder=subfolder, grants=Grants(network))

    def current(self, run: Run) -> Check | None:
        """What a merge or a follow-up of this ended run would use now."""
        change = run.change
        has_failed = change and change.check and change.check.status == "failed"
        # Confirming another command must not clear a failure or a flag.
        stays = run.check and (
            not run.check_is_confirmed or has_failed or (change and change.flags)
        )
        confirmed = None if stays else self._file.confirmed(run.subfolder)
        return check_of(run, self._store.config.load(), confirmed)

    def current_if_known(self, run: Run) -> Check | None:
        """A damaged file of settings must not stop work from being saved or shown."""
        with suppress(ConfigError):
            return self.current(run)
        return None

    async def result(self, check: Check, tree: str, reuse: Reuse = "any") -> Evidence:
        """A saved one if `reuse` allows. A second caller, in any process, waits for the first."""
        saved = await asyncio.to_thread(SavedResult, self._repository, check, tree)
        asked_at = time.time()
        turn = await self._repository.one_at_a_time.acquire(saved.key, new_id("turn"), 1)
        try:
            known = await asyncio.to_thread(saved.reusable, reuse, asked_at)
            return known or overall(await self._run(check, tree, saved))
        finally:
            turn.release()

    async def result_if_any(self, check: Check, tree: str) -> Evidence | None:
        """For a comparison that can be done without. None if it fails to start or to end."""
        with suppress(CouncilError, OSError):
            result = await self.result(check, tree)
            return result if has_ended(result) else None
        return None

    async def run(self, check: Check, tree: str) -> list[Evidence]:
        """A new result for each step, without waiting for anyone. It is saved for `result`."""
        saved = await asyncio.to_thread(SavedResult, self._repository, check, tree)
        return await self._run(check, tree, saved)

    def last_known(self, check: Check, tree: str) -> Evidence | None:
        """However old. It writes nothing, and blocks."""
        return SavedResult(self._repository, check, tree).read()

    async def _run(self, check: Check, tree: str, saved: SavedResult) -> list[Evidence]:
        steps = await run_check_on_tree(self._repository, check, tree)
        await to_completion(saved.write, overall(steps))
        return steps


def assign_check(work: Work, check: Check | None) -> None:
    """Only a shell line goes on record. The others are worked out again from the settings."""
    is_shell_line = check is not None and check.source in ("given", "confirmed")
    work.check = str(check) if is_shell_line else None
    work.check_is_confirmed = (check is not None and check.source == "confirmed") or None
