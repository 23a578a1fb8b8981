"""Replies about executions: the three status views, and the outcomes of supervising one."""

from datetime import datetime
from typing import Any, Literal

from pydantic import SerializationInfo, SerializerFunctionWrapHandler, model_serializer

from council_tui.core.domain.changes import Fate
from council_tui.core.domain.config import Observability
from council_tui.core.domain.interactions import Interaction, InteractionKind, Settled
from council_tui.core.domain.proof import CheckProgress
from council_tui.core.domain.record import Record
from council_tui.core.domain.results import Attempt, Attention
from council_tui.core.domain.roles import RoleId
from council_tui.core.domain.runs import OutageWait, Run
from council_tui.core.domain.text import one_line
from council_tui.core.limits.assessment import AssessmentFile
from council_tui.core.staffing.learning_from_results import TrackRecord

StatusView = Literal["running", "summary", "full"]


class Activity(Record):
    message_count: int
    last_activity: str | None = None
    tool_calls: int
    tool_errors: int
    budget_fraction_used: float


class Progress(Record):
    """All that is known about a live execution."""

    execution_id: str
    status: Literal["running"] = "running"
    role: RoleId
    model: str
    started_at: datetime
    elapsed_ms: int
    message_count: int
    last_assistant_text: str | None = None
    workspace: str
    isolated: bool
    tool_calls: int
    tool_errors: int
    budget_fraction_used: float
    files_changed_so_far: list[str] | None = None
    attention: list[Attention] | None = None
    pending_interaction: Interaction | None = None
    answered_interactions: list[Settled] | None = None


class RunningView(Record):
    id: str
    role: RoleId
    status: str
    model: str
    elapsed_ms: int
    remaining_ms: int
    pending_interaction: Interaction | None = None
    attention: list[Attention] | None = None
    progress: Activity | None = None
    outage: OutageWait | None = None
    checking: CheckProgress | None = None
    job_id: str | None = None
    title: str | None = None


class ExecutionView(Record):
    id: str
    role: RoleId
    status: str
    model: str | None = None
    attempts: int | None = None
    attempt_history: list[Attempt] | None = None
    task_category: str | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None
    timeout_ms: int | None = None
    abort_requested: bool | None = None
    abort_reason: str | None = None
    pending_interaction: Interaction | None = None
    interrupted: bool | None = None
    job_id: str | None = None
    title: str | None = None
    change: Fate | None = None
    # The later round that carries its work on.
    followed_by: str | None = None

    @property
    def brief(self) -> "ExecutionView":
        """As the summary view lists it."""
        kept = {"id", "role", "status", "model", "finished_at", "job_id", "title", "change"}
        return ExecutionView.model_validate(
            self.model_dump(include=kept | {"interrupted", "followed_by"})
        )


class PlanView(Record):
    id: str
    task_class: str
    expert_count: int | None = None
    created_at: datetime


class ProviderSlots(Record):
    provider: str
    in_flight: int
    max_concurrency: int
    # Absent where there is no limit.
    remaining: int | None = None


class StatusReport(Record):
    running: list[RunningView] | None = None
    recent_completed: list[ExecutionView] | None = None
    provider_slots: list[ProviderSlots] | None = None
    plans: list[PlanView] | None = None
    executions: list[ExecutionView] | None = None
    telemetry: list[TrackRecord] | None = None
    model_assessment: AssessmentFile | None = None


class RespondReply(Record):
    execution_id: str
    status: Literal["resolved", "no-pending", "not-found", "kind-mismatch"]
    kind: InteractionKind | None = None
    message: str | None = None


class AbortReply(Record):
    execution_id: str
    status: Literal["abort-requested", "already-finished", "not-found"]
    reason: str | None = None
    progress: Progress | None = None


class FeedbackReply(Record):
    execution_id: str
    status: Literal["recorded", "running", "not-found"]
    verification_passed: bool | None = None
    message: str | None = None


class CleanupReply(Record):
    execution_id: str
    status: Literal["cleaned", "not-required", "not-found", "failed"]
    workspace: str | None = None
    workspaces: list[str] | None = None
    removed_count: int | None = None
    message: str | None = None


class VerifyReply(Record):
    # Null if the command was refused or timed out.
    exit_code: int | None = None
    output_tail: str | None = None
    duration_ms: int = 0
    message: str | None = None

    @model_serializer(mode="wrap")
    def _with_null(
        self, write: SerializerFunctionWrapHandler, info: SerializationInfo
    ) -> dict[str, Any]:
        return {"exitCode" if info.by_alias else "exit_code": None, **write(self)}


class ResetReply(Record):
    cleared: list[str]


class SteerReply(Record):
    execution_id: str
    status: Literal["queued", "already-finished", "not-found"]


def progress_of(run: Run) -> Progress:
    return Progress(
        execution_id=run.id,
        role=run.role,
        model=run.model,
        started_at=run.started_at,
        elapsed_ms=run.elapsed_ms,
        message_count=run.message_count,
        last_assistant_text=run.last_text,
        workspace=run.workspace,
        isolated=run.isolated,
        tool_calls=run.tool_calls,
        tool_errors=run.tool_errors,
        budget_fraction_used=_time_used(run),
        files_changed_so_far=run.files_changed_so_far,
        attention=run.attention or None,
        pending_interaction=run.pending_interaction,
        answered_interactions=run.answers or None,
    )


def _time_used(run: Run) -> float:
    return round(min(1, run.worked_ms / run.timeout_ms), 2)


def running_view(run: Run, observability: Observability) -> RunningView:
    progress = Activity(
        message_count=run.message_count,
        last_activity=run.last_text and one_line(run.last_text, 400),
        tool_calls=run.tool_calls,
        tool_errors=run.tool_errors,
        budget_fraction_used=_time_used(run),
    )
    shared = observability.expert_window != "off" and observability.stream_to_host
    return RunningView(
        id=run.id,
        role=run.role,
        status=run.status,
        model=run.model,
        elapsed_ms=run.elapsed_ms,
        remaining_ms=max(0, run.timeout_ms - run.worked_ms),
        attention=run.attention or None,
        pending_interaction=run.pending_interaction,
        progress=progress if shared else None,
        outage=run.outage,
        checking=run.checking,
        job_id=run.job_id,
        title=run.title,
    )


def execution_view(run: Run) -> ExecutionView:
    metadata = run.result.execution_metadata if run.result else None
    return ExecutionView(
        id=run.id,
        role=run.role,
        status=run.status,
        model=run.model,
        attempts=metadata.attempts if metadata else 1,
        attempt_history=metadata.attempt_history if metadata else None,
        task_category=run.task_class,
        started_at=run.started_at,
        finished_at=run.finished_at,
        timeout_ms=run.timeout_ms,
        abort_requested=run.abort_requested,
        abort_reason=run.abort_reason,
        pending_interaction=run.pending_interaction,
        interrupted=run.interrupted,
        job_id=run.job_id,
        title=run.title,
        change=run.change.fate if run.change and not run.is_blind else None,
        followed_by=run.followed_by,
    )


class Recovery(Record):
    # What to pick each piece of interrupted work up from: for a job, its best writer.
    interrupted: list[Run]
    # What became of an interrupted merge, and anything that could not be put right yet.
    notes: list[str]
