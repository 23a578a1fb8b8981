"""How an execution ended."""

from typing import Literal

from council_tui.core.domain.failures import FailureType
from council_tui.core.domain.models import Usage
from council_tui.core.domain.record import Stored
from council_tui.core.domain.roles import RoleId

Outcome = Literal["success", "partial", "failed", "aborted"]
CheckStatus = Literal["passed", "failed", "not-run"]
Verdict = Literal["approve", "reject"]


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


class Attempt(Stored):
    attempt: int = 1
    model: str
    status: Outcome
    failure_type: FailureType | None = None
    duration_ms: int
    summary: str | None = None


class ExecutionMetadata(Stored):
    execution_id: str
    attempts: int
    duration_ms: int
    escalation_count: int = 0
    workspace: str
    isolated: bool
    failure_type: FailureType | None = None
    stopped_by_expert: bool | None = None
    interrupted: bool | None = None
    usage: Usage | None = None
    verification: list[Evidence] | None = None
    tool_calls: int = 0
    tool_errors: int = 0
    interaction_rounds: int | None = None
    attempt_history: list[Attempt]
    files_changed_error: str | None = None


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
