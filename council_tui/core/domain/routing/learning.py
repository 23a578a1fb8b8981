"""Telemetry rows, and what they teach about a model in a role."""

from typing import NamedTuple

from council_tui.core.domain.models import Usage
from council_tui.core.domain.record import Count, Moment, Record, Stored

_FEWEST_SAMPLES = 3
_FULL_CONFIDENCE = 20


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
    failure_type: str | None = None
    tool_calls: int | None = None
    tool_errors_observed: int | None = None
    interaction_rounds: int | None = None
    attention_codes: list[str] | None = None
    approximate_usage: Usage | None = None

    @property
    def key(self) -> str:
        return f"{self.provider}/{self.model}"

    @property
    def counts(self) -> bool:
        """Outages and aborts say nothing about a model."""
        return not self.aborted and self.failure_type not in ("provider_error", "aborted")


class Tally(NamedTuple):
    samples: int = 0
    successes: int = 0
    first_passes: int = 0
    tool_errors: int = 0
    retries: int = 0
    attempts: int = 0
    judged: int = 0
    judged_good: int = 0

    @classmethod
    def of(cls, row: TelemetryRow) -> "Tally":
        if not row.counts:
            return cls()
        feedback = row.verification_passed
        outcome = row.success, row.first_pass, row.tool_errors, row.retry_count
        return cls(1, *outcome, row.attempts, feedback is not None, bool(feedback))

    def plus(self, other: "Tally", sign: int = 1) -> "Tally":
        return Tally(*[ours + sign * theirs for ours, theirs in zip(self, other, strict=True)])

    def adjustment(self, most: float) -> float:
        """What this record adds to a score, within ±`most`."""
        if (n := self.samples) < _FEWEST_SAMPLES:
            return 0.0
        success, first, tools = self.successes / n, self.first_passes / n, self.tool_errors / n
        merit = 0.55 * success + 0.3 * first
        if self.judged:
            merit = 0.45 * success + 0.25 * first + 0.15 * self.judged_good / self.judged
        merit += 0.15 * (1 - min(1, tools))
        return (merit - 0.5) * 2 * min(1, n / _FULL_CONFIDENCE) * most


class TrackRecord(Record):
    """How one model has done in one role."""

    model: str
    provider: str
    role: str
    samples: int
    success_rate: float
    first_pass_success_rate: float
    tool_error_rate: float
    retry_rate: float
    verification_pass_rate: float | None = None
    average_attempts: float

    @classmethod
    def of(cls, key: str, role: str, tally: Tally) -> "TrackRecord":
        provider, _, model = key.partition("/")

        def rate(count: int) -> float:
            return round(count / tally.samples, 4)

        return cls(
            model=model,
            provider=provider,
            role=role,
            samples=tally.samples,
            success_rate=rate(tally.successes),
            first_pass_success_rate=rate(tally.first_passes),
            tool_error_rate=rate(tally.tool_errors),
            retry_rate=rate(tally.retries),
            verification_pass_rate=(
                round(tally.judged_good / tally.judged, 4) if tally.judged else None
            ),
            average_attempts=rate(tally.attempts),
        )


# By model key, then by role.
Tallies = dict[str, dict[str, Tally]]


class Experience:
    """Rows folded as they arrive, so that using them costs the same however many there are."""

    def __init__(self) -> None:
        self.tallies: Tallies = {}
        self._latest: dict[str, tuple[str, str, Tally]] = {}
        # Most rows are alike, and share one entry.
        self._shapes: dict[tuple[str, str, Tally], tuple[str, str, Tally]] = {}

    def add(self, row: TelemetryRow) -> None:
        """A later row of an execution takes the place of the earlier."""
        entry = row.key, row.role, Tally.of(row)
        entry = self._shapes.setdefault(entry, entry)
        if row.execution_id:
            if earlier := self._latest.get(row.execution_id):
                self._count(*earlier, -1)
            self._latest[row.execution_id] = entry
        self._count(*entry, 1)

    def _count(self, key: str, role: str, tally: Tally, sign: int) -> None:
        # Replaced, never changed, so that a ranking in another thread sees whole tallies.
        roles = self.tallies.get(key, {})
        self.tallies[key] = roles | {role: roles.get(role, Tally()).plus(tally, sign)}


def track_records(tallies: Tallies) -> list[TrackRecord]:
    return [
        TrackRecord.of(key, role, tally)
        for key, roles in sorted(tallies.items())
        for role, tally in sorted(roles.items())
        if tally.samples
    ]
