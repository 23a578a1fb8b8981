"""How an execution ended."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from council_tui.core.domain.failures import FailureType
from council_tui.core.domain.interactions import Settled
from council_tui.core.domain.proof import BlindResult, Comparison, Proof
from council_tui.core.domain.record import Stored
from council_tui.core.domain.roles import RoleId
from council_tui.core.domain.token_cost import Usage

Outcome = Literal["success", "partial", "failed", "aborted"]
CheckStatus = Literal["passed", "failed", "not-run"]
Effect = Literal["fixed", "broke", "already-failing", "still-passing"]
Verdict = Literal["approve", "reject"]
# Why tests cannot run: they do not start, or new dependencies or a new build are missing.
CannotRun = Literal["start", "install", "rebuild"]


class Evidence(Stored):
    """One test command: claimed by the expert in `tests`, observed in `verification`."""

    status: CheckStatus
    command: str | None = None
    summary: str | None = None
    output_tail: str | None = None
    exit_code: int | None = None
    tests_run: int | None = None
    failed_count: int | None = None
    error_count: int | None = None
    skipped_count: int | None = None
    duration_ms: int | None = None
    # The tests cannot run here. Its status is "not-run", and its summary has cause and remedy.
    cannot_run: CannotRun | None = None
    # The grants for the paths and variables that it seems to have failed for want of.
    wants: list[str] | None = None
    # It failed, but only by tests that fail on the base too, or that are flaky.
    excused: bool | None = None

    @property
    def has_failed(self) -> bool:
        return self.status == "failed" and not self.excused

    @property
    def has_ended(self) -> bool:
        """One that ran out of time, or had no step to run, says nothing about the files."""
        return self.exit_code is not None or self.cannot_run is not None

    @property
    def bars_a_merge(self) -> bool:
        return self.has_failed or self.cannot_run is not None


class Flag(Stored):
    """A place where a change touches what judges it, or code that git runs."""

    kind: Literal["test-edited", "test-deleted", "test-config", "git-code"]
    path: str


class Attempt(Stored):
    attempt: int = 1
    model: str
    status: Outcome
    failure_type: FailureType | None = None
    duration_ms: int
    summary: str | None = None


class Provisioned(Stored):
    """What was installed in a writer's worktree before it began, and what was borrowed."""

    status: Literal["ready", "skipped", "failed"]
    package_manager: str | None = None
    command: str | None = None
    duration_ms: int | None = None
    detail: str | None = None
    script_suppression: Literal["flag", "env", "unavailable", "unverified"] | None = None
    borrowed: list[str] | None = None


class Attention(Stored):
    """A guardrail's warning."""

    code: str
    at: datetime
    detail: str
    tool_calls: int
    tool_errors: int
    consecutive_tool_errors: int | None = None
    budget_fraction_used: float | None = None
    nudged_expert: bool | None = None


class PersistenceError(Stored):
    model: str
    detail: str


class ModelCost(Stored):
    model: str
    usage: Usage
    # Zero on a plan, and absent if the price is unknown.
    cost_usd: float | None = None


class Estimate(Stored):
    """The same tokens at another model's prices. It would not have used the same."""

    model: str
    cost_usd: float


class ExecutionMetadata(Stored):
    execution_id: str
    attempts: int
    duration_ms: int
    escalation_count: int = 0
    workspace: str = ""
    isolated: bool = False
    sandboxed: bool | None = None
    # The writer whose change it was given to look at.
    judged: str | None = None
    # Which of its writer's repairs it was, from 1.
    repair: int | None = None
    # The models that it left, because they were down or out of quota.
    moved_from: list[str] | None = None
    failure_type: FailureType | None = None
    stopped_by_expert: bool | None = None
    stopped_at_budget: bool | None = None
    interrupted: bool | None = None
    usage: Usage | None = None
    # Where several models answered, as with the router.
    cost_by_model: list[ModelCost] | None = None
    # Only for the router.
    estimate_at_planner: Estimate | None = None
    provisioning: Provisioned | None = None
    verification: list[Evidence] | None = None
    # Of a writer: what the check shows, and the tests behind that.
    proof: Proof | None = None
    comparison: Comparison | None = None
    blind_tests: BlindResult | None = None
    # Why no test can show its change, in the writer's own words.
    untestable: str | None = None
    check_effect: Effect | None = None
    new_tests_on_base: Evidence | None = None
    flags: list[Flag] | None = None
    tool_calls: int = 0
    tool_errors: int = 0
    attention: list[Attention] | None = None
    interaction_rounds: int | None = None
    answered_interactions: list[Settled] | None = None
    attempt_history: list[Attempt] = Field(default_factory=list)
    unavailable_models: list[str] | None = None
    files_changed_error: str | None = None
    persistence_errors: list[PersistenceError] | None = None
    # The rescue patches of old worktrees that were removed to make room for this one.
    discarded_changes: list[str] | None = None


class Result(Stored):
    status: Outcome
    role: RoleId
    model: str
    summary: str
    verdict: Verdict | None = None
    files_changed: list[str] | None = None
    tests: list[Evidence] | None = None
    findings: list[str] | None = None
    risks: list[str] | None = None
    recommended_next_action: str | None = None
    execution_metadata: ExecutionMetadata

    @property
    def check_obstacle(self) -> str | None:
        """Why the tests could not run, and the remedy."""
        steps = self.execution_metadata.verification or ()
        return next((step.summary for step in steps if step.cannot_run), None)


class Standing(Stored):
    model: str
    # Absent if it cannot sit. The one reason then says why.
    score: float | None = None
    reasons: list[str]
