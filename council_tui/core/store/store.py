"""The files of one workspace, and those that every workspace shares, opened together."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from council_tui.core.checks.check_file import CheckFile
from council_tui.core.domain.errors import ConfigError
from council_tui.core.domain.record import ID_PATTERN
from council_tui.core.domain.runs import Job, Run
from council_tui.core.limits.assessment_file import Assessments
from council_tui.core.limits.route_policy_file import PolicyFile
from council_tui.core.limits.spending_log import SpendingLog
from council_tui.core.limits.token_caps_file import LedgerFile
from council_tui.core.staffing.compositions_file import CompositionsFile
from council_tui.core.staffing.state_file import StateFile
from council_tui.core.staffing.telemetry_file import TelemetryFile
from council_tui.core.store.config_file import ConfigFile
from council_tui.core.store.paths import Paths
from council_tui.core.store.registry import Registry
from council_tui.core.store.slots import Slots
from council_tui.core.workspace.dependencies.borrowing_file import BorrowingFile

if TYPE_CHECKING:
    from council_tui.core.router.files import RouterFiles
    from council_tui.core.staffing.candidates import Conditions


class Store:
    def __init__(self, paths: Paths, environ: Mapping[str, str]) -> None:
        self.paths, self._environ = paths, environ
        self.config = ConfigFile(paths, environ)
        self.compositions = CompositionsFile(paths.compositions)
        self.policy = PolicyFile(paths.policy, paths.data)
        self.assessment = Assessments(paths.assessment)
        self.ledger = LedgerFile(paths.ledger)
        self.telemetry = TelemetryFile(paths.telemetry)
        self.slots = Slots(paths.data / "slots")
        self.spending = SpendingLog(paths.data / "spending", self.slots)
        self.state = StateFile(paths.state)
        self.checks = CheckFile(paths.home / "check.json")
        self.borrowing = BorrowingFile(paths.home / "borrowing.json")
        self.runs = Registry(paths.home, "run", Run)
        self.jobs = Registry(paths.home, "job", Job)

    @cached_property
    def router(self) -> "RouterFiles":
        from council_tui.core.router.files import RouterFiles

        return RouterFiles(self.paths, self._environ)

    def conditions(self, session_key: str, *, for_routing: bool = True) -> "Conditions":
        """Only routing needs the telemetry, which is slow to read the first time."""
        from council_tui.core.staffing.candidates import Conditions

        return Conditions(
            self.config.load(),
            self.assessment.load(),
            self.policy.load(),
            session_key,
            self.ledger.load(),
            self.slots.counts() if for_routing else {},
            self.telemetry.histories() if for_routing else {},
            obstacle=self.policy.obstacle() or self.config.obstacle(),
        )

    def warnings(self) -> list[str]:
        """What is wrong with the files that people edit."""
        files = self.config, self.compositions, self.policy, self.assessment, self.ledger
        found = [warning for file in files for warning in file.warnings()]
        try:
            return [*found, *self.router.load().warnings]
        except ConfigError as error:
            return [*found, f"{error}\nUntil then, the router is off."]

    def runs_holding(self, execution_id: str) -> Registry[Run]:
        """An id is unique in the data directory, so it is good from any workspace."""
        if ID_PATTERN.fullmatch(execution_id) and not (self.runs.folder / execution_id).exists():
            for folder in self.paths.data.glob(f"workspaces/*/runs/{execution_id}"):
                return Registry(folder.parent.parent, "run", Run)
        return self.runs
