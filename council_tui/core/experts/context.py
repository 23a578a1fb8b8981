"""What an execution is given to work with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from council_tui.core.agents.builtin.turn_throttle import TurnThrottle
from council_tui.core.calls.provider_slots import KeptSlot
from council_tui.core.calls.usable_routes import Routes
from council_tui.core.changes.records import ChangeRecords
from council_tui.core.checks.checks import Checks
from council_tui.core.domain.config import Config
from council_tui.core.limits.files import LimitFiles
from council_tui.core.limits.shared_budget import SharedBudget
from council_tui.core.providers.roster.members import Roster
from council_tui.core.router.files import RouterFiles
from council_tui.core.router.models import RouterModels
from council_tui.core.staffing.telemetry_file import TelemetryFile
from council_tui.core.store.store import Store
from council_tui.core.workspace.repository import Repository


@dataclass(frozen=True)
class RunContext:
    """What an execution needs beyond its `Run`."""

    roster: Roster
    # Of the seated model and its backups.
    routes: Routes
    config: Config
    # Its place at the provider, which the execution gives up when it ends.
    slot: KeptSlot
    shared_budget: SharedBudget
    # The text of the role's skills, by name.
    skills: Mapping[str, str]
    # Added to the task: earlier findings, a diff to judge, review comments.
    handover: str = ""
    # For a reader that looks at a writer's worktree instead of the checkout.
    root: Path | None = None
    # What the caller should know about how it started. They join the result's risks.
    caveats: Sequence[str] = ()
    # A calibration: nobody answers its questions, and it teaches nothing about a role.
    is_calibration: bool = False
    # If the seated model is the router.
    router_models: RouterModels | None = None


@dataclass(frozen=True)
class ExecutionServices:
    """The same for every execution in a repository."""

    store: Store
    repository: Repository
    limits: LimitFiles
    telemetry: TelemetryFile
    records: ChangeRecords
    router_files: RouterFiles
    checks: Checks
    # Only where a screen shares the event loop.
    throttle: TurnThrottle | None
