"""Telemetry rows, and what they teach about a model in a role."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from council_tui.core.domain.record import Record
from council_tui.core.domain.telemetry import TelemetryRow

_FEWEST_SAMPLES = 3
_FULL_CONFIDENCE = 20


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

    @property
    def lean(self) -> float:
        """What this record adds to a score, from -1 to 1."""
        if (n := self.samples) < _FEWEST_SAMPLES:
            return 0.0
        success, first, tools = self.successes / n, self.first_passes / n, self.tool_errors / n
        quality = 0.55 * success + 0.3 * first
        if self.judged:
            quality = 0.45 * success + 0.25 * first + 0.15 * self.judged_good / self.judged
        quality += 0.15 * (1 - min(1, tools))
        return (quality - 0.5) * 2 * min(1, n / _FULL_CONFIDENCE)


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


class ModelHistory(NamedTuple):
    """One model's record, by role."""

    tallies: Mapping[str, Tally] = {}
    leans: Mapping[str, float] = {}
    mean_tokens: Mapping[str, float] = {}


class HistoryIndex:
    """Rows folded as they arrive, so that using them costs the same however many there are."""

    def __init__(self) -> None:
        # By model key: how many executions ended in each way. There are few ways.
        self._ways: dict[str, Counter[tuple[str, Tally]]] = defaultdict(Counter)
        self._latest: dict[str, tuple[str, tuple[str, Tally]]] = {}
        self._shared: dict[object, tuple[str, tuple[str, Tally]]] = {}
        # By model key and role: the tokens used, and the executions that used them.
        self._tokens: dict[str, dict[str, list[int]]] = defaultdict(dict)
        self._histories: dict[str, ModelHistory] = {}
        self._outdated: set[str] = set()

    def add(self, row: TelemetryRow) -> None:
        """A later row of an execution takes the place of the earlier."""
        entry = row.key, (row.role, Tally.of(row))
        key, way = entry = self._shared.setdefault(entry, entry)
        if row.counts and row.approximate_usage and row.execution_id not in self._latest:
            used = self._tokens[key].setdefault(row.role, [0, 0])
            used[0], used[1] = used[0] + row.approximate_usage.tokens, used[1] + 1
        if row.execution_id:
            if earlier := self._latest.get(row.execution_id):
                self._ways[earlier[0]][earlier[1]] -= 1
                self._outdated.add(earlier[0])
            self._latest[row.execution_id] = entry
        self._ways[key][way] += 1
        self._outdated.add(key)

    def histories(self) -> Mapping[str, ModelHistory]:
        """By model key. What is returned never changes."""
        if self._outdated:
            self._histories = self._histories | {
                key: _history(self._ways[key], self._tokens[key]) for key in self._outdated
            }
            self._outdated.clear()
        return self._histories


def _history(ways: Counter[tuple[str, Tally]], tokens: Mapping[str, list[int]]) -> ModelHistory:
    parts: dict[str, list[list[int]]] = defaultdict(list)
    for (role, tally), times in ways.items():
        parts[role].append([each * times for each in tally])
    tallies = {role: Tally(*map(sum, zip(*rows, strict=True))) for role, rows in parts.items()}
    means = {role: total / runs for role, (total, runs) in tokens.items()}
    return ModelHistory(tallies, {role: tally.lean for role, tally in tallies.items()}, means)


def track_records(histories: Mapping[str, ModelHistory]) -> list[TrackRecord]:
    return [
        TrackRecord.of(key, role, tally)
        for key in sorted(histories)
        for role, tally in sorted(histories[key].tallies.items())
        if tally.samples
    ]
