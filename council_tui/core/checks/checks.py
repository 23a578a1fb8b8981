"""`Checks`: what the rest of Council asks for the check that applies."""

from dataclasses import replace

from council_tui.core.checks.check_file import CheckFile
from council_tui.core.checks.choose_command import Check, check_of, resolve_check
from council_tui.core.domain.config import Config
from council_tui.core.domain.errors import ConfigError
from council_tui.core.domain.roles import RoleId
from council_tui.core.domain.runs import Run, Work
from council_tui.core.domain.sandbox import Grants
from council_tui.core.store.store import Store
from council_tui.core.workspace.repository import Repository


class Checks:
    def __init__(self, store: Store, repository: Repository) -> None:
        self._store, self._repository = store, repository
        self._redact = repository.git.guard.redact
        self._file = CheckFile(store.paths.home / "check.json")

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
        is_given = run.check and not run.check_is_confirmed
        confirmed = None if is_given else self._file.confirmed(run.subfolder)
        return check_of(run, self._store.config.load(), confirmed)

    def best_known(self, run: Run) -> Check | None:
        """As `current`, but a damaged file of settings does not stop work being saved or shown."""
        try:
            return self.current(run)
        except ConfigError:
            return check_of(run, Config())


def assign_check(work: Work, check: Check | None) -> None:
    """Only a shell line goes on record. The others are worked out again from the settings."""
    is_shell_line = check is not None and check.source in ("given", "confirmed")
    work.check = str(check) if is_shell_line else None
    work.check_is_confirmed = (check is not None and check.source == "confirmed") or None
