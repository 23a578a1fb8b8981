"""A row of `telemetry.jsonl`, which staffing learns from and the usage report counts."""

from council_tui.core.domain.record import Count, Moment, Stored
from council_tui.core.domain.token_cost import Usage


class TelemetryRow(Stored):
    """One finished execution. It holds no text from a task, a file or a model."""

    execution_id: str | None = None
    timestamp: Moment | None = None
    # The bare id, without its provider.
    model: str
    provider: str
    role: str
    task_category: str | None = None
    success: bool
    first_pass: bool = False
    tool_errors: Count = 0
    retry_count: Count = 0
    timed_out: bool = False
    escalation_count: int = 0
    attempts: Count = 1
    host_type: str | None = None
    aborted: bool | None = None
    verification_passed: bool | None = None
    merged: bool | None = None
    check_cannot_run: bool | None = None
    failure_type: str | None = None
    tool_calls: int | None = None
    tool_errors_observed: int | None = None
    interaction_rounds: int | None = None
    attention_codes: list[str] | None = None
    approximate_usage: Usage | None = None
    # Its workspace's id. A row of format version 1 has none of the fields from here on.
    workspace: str | None = None
    # A writer's: whether it solved its task, where the check or its own ending tells.
    solved: bool | None = None
    # The models that had failed the task before it, on a ladder.
    after: list[str] | None = None
    # The round before it.
    follows: str | None = None
    # A judge's: the writer whose change it rejected.
    rejects: str | None = None
    undone: bool | None = None

    @property
    def key(self) -> str:
        return f"{self.provider}/{self.model}"

    @property
    def counts(self) -> bool:
        """Outages, aborts and tests that cannot run say nothing about a model."""
        is_excused = self.aborted or self.check_cannot_run
        return not is_excused and self.failure_type not in ("provider_error", "aborted")

    @property
    def has_solved(self) -> bool | None:
        """The user's word outranks the proof. None if nothing tells."""
        if self.verification_passed is not None:
            return self.verification_passed
        if self.undone:
            return False
        return self.solved if self.workspace else self.success
