"""Replies about executions: the three status views, and the outcomes of supervising one."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from council_tui.core.domain.changes import Fate
from council_tui.core.domain.config import Observability
from council_tui.core.domain.interactions import Interaction, InteractionKind
from council_tui.core.domain.record import Record, now
from council_tui.core.domain.results import Attempt
from council_tui.core.domain.roles import RoleId
from council_tui.core.domain.runs import Run

StatusView = Literal["running", "summary", "full"]


class Progress(Record):
    message_count: int
    tool_calls: int
    tool_errors: int
    budget_fraction_used: float


class RunningView(Record):
    id: str
    role: RoleId
    status: str
    model: str
    elapsed_ms: int
    remaining_ms: int
    pending_interaction: Interaction | None = None
    progress: Progress | None = None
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

    @property
    def brief(self) -> "ExecutionView":
        """As the summary view lists it."""
        kept = {"id", "role", "status", "model", "finished_at", "job_id", "title", "change"}
        return ExecutionView.model_validate(self.model_dump(include=kept))


class PlanView(Record):
    id: str
    task_class: str
    expert_count: int | None = None
    created_at: datetime


class TrackRecord(Record):
    """How one model has done in one role."""

    model: str
    provider: str
    role: RoleId
    samples: int
    success_rate: float
    first_pass_success_rate: float
    tool_error_rate: float
    # A delegation makes exactly one attempt.
    retry_rate: float = 0
    average_attempts: float = 1


class StatusReport(Record):
    running: list[RunningView] | None = None
    recent_completed: list[ExecutionView] | None = None
    plans: list[PlanView] | None = None
    executions: list[ExecutionView] | None = None
    telemetry: list[TrackRecord] | None = None


class RespondReply(Record):
    execution_id: str
    status: Literal["resolved", "no-pending", "not-found", "kind-mismatch"]
    kind: InteractionKind | None = None
    message: str | None = None


class AbortReply(Record):
    execution_id: str
    status: Literal["abort-requested", "already-finished", "not-found"]
    reason: str | None = None


class SteerReply(Record):
    execution_id: str
    status: Literal["queued", "already-finished", "not-found"]


def running_view(run: Run, observability: Observability) -> RunningView:
    spent = run.elapsed_ms
    if run.clock_pauses:
        asked = run.pending_interaction
        spent -= run.waited_ms + int(
            (now() - asked.opened_at).total_seconds() * 1000 if asked else 0
        )
    progress = Progress(
        message_count=run.message_count,
        tool_calls=run.tool_calls,
        tool_errors=run.tool_errors,
        budget_fraction_used=round(min(1, max(0, spent) / run.timeout_ms), 2),
    )
    shared = observability.expert_window != "off" and observability.stream_to_host
    return RunningView(
        id=run.id,
        role=run.role,
        status=run.status,
        model=run.model,
        elapsed_ms=run.elapsed_ms,
        remaining_ms=max(0, run.timeout_ms - spent),
        pending_interaction=run.pending_interaction,
        progress=progress if shared else None,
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
        change=run.change.fate if run.change else None,
    )


def track_records(runs: Iterable[Run]) -> list[TrackRecord]:
    """Outages and aborts say nothing about a model, so they are left out."""
    groups: dict[tuple[str, RoleId], list[Run]] = defaultdict(list)
    for run in runs:
        metadata = run.result.execution_metadata if run.result else None
        if (
            metadata
            and metadata.attempts
            and metadata.failure_type not in ("provider_error", "aborted")
        ):
            groups[run.model, run.role].append(run)
    records = []
    for (key, role), group in sorted(groups.items()):
        provider, _, model = key.partition("/")
        success = round(sum(run.status == "success" for run in group) / len(group), 4)
        records.append(
            TrackRecord(
                model=model,
                provider=provider,
                role=role,
                samples=len(group),
                success_rate=success,
                first_pass_success_rate=success,
                tool_error_rate=round(sum(run.tool_errors for run in group) / len(group), 4),
            )
        )
    return records
