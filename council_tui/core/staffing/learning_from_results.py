"""Telemetry rows, and what they teach about a model in a role."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from council_tui.core.domain.attempts import Attempted, Used
from council_tui.core.domain.record import Record
from council_tui.core.domain.roles import ROLES
from council_tui.core.domain.telemetry import TelemetryRow
from council_tui.core.domain.token_cost import Usage

_FEWEST_SAMPLES = 3
_FULL_CONFIDENCE = 20
_WRITERS = {role.id for role in ROLES.values() if role.writes}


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
    """One model's record: by role, and then as a writer."""

    tallies: Mapping[str, Tally] = {}
    leans: Mapping[str, float] = {}
    mean_tokens: Mapping[str, float] = {}
    attempts: Mapping[Attempted, int] = {}
    used: Used | None = None


class _Ending(NamedTuple):
    key: str
    role: str
    tally: Tally
    attempt: Attempted | None


class HistoryIndex:
    """Rows folded as they arrive, so that using them costs the same however many there are."""

    def __init__(self) -> None:
        # By model key: how many executions ended in each way. There are few ways.
        self._endings: dict[str, Counter[_Ending]] = defaultdict(Counter)
        self._latest: dict[str, _Ending] = {}
        self._shared: dict[_Ending, _Ending] = {}
        # By model key and role: the tokens used, and the executions that used them.
        self._tokens: dict[str, dict[str, list[int]]] = defaultdict(dict)
        self._used: dict[str, Used] = {}
        # Of each later round. Then by first round and model key, the round whose outcome counts.
        self._first_rounds: dict[str, str] = {}
        self._told_by: dict[tuple[str, str], str] = {}
        self._histories: dict[str, ModelHistory] = {}
        self._outdated: set[str] = set()

    def add(self, row: TelemetryRow) -> None:
        """A later row of an execution takes the place of the earlier."""
        is_new, attempt = row.execution_id not in self._latest, _attempt_in(row)
        if row.counts and row.approximate_usage and is_new:
            self._count_tokens(row, row.approximate_usage)
        self._put(row.execution_id, _Ending(row.key, row.role, Tally.of(row), attempt))
        if row.follows and row.execution_id:
            self._note_later_round(row.execution_id, row.follows, row.key, bool(attempt))
        if is_new and (judged := self._latest.get(row.rejects or "")):
            failed = judged.attempt or Attempted(False, row.task_category, (), row.workspace)
            self._put(row.rejects, judged._replace(attempt=failed._replace(solved=False)))

    def histories(self) -> Mapping[str, ModelHistory]:
        """By model key. What is returned never changes."""
        if self._outdated:
            self._histories = self._histories | {key: self._history(key) for key in self._outdated}
            self._outdated.clear()
        return self._histories

    def _put(self, execution_id: str | None, ending: _Ending) -> None:
        ending = self._shared.setdefault(ending, ending)
        if execution_id:
            if earlier := self._latest.get(execution_id):
                self._endings[earlier.key][earlier] -= 1
                self._outdated.add(earlier.key)
            self._latest[execution_id] = ending
        self._endings[ending.key][ending] += 1
        self._outdated.add(ending.key)

    def _note_later_round(self, id: str, follows: str, key: str, tells: bool) -> None:
        """A model's attempt counts once, by the latest of its rounds that tells anything."""
        first = self._first_rounds[id] = self._first_rounds.get(follows, follows)
        if tells:
            told = self._told_by.get((first, key), first)
            self._told_by[first, key] = id
            if told != id and (earlier := self._latest.get(told)) and earlier.key == key:
                self._put(told, earlier._replace(attempt=None))

    def _count_tokens(self, row: TelemetryRow, usage: Usage) -> None:
        used = self._tokens[row.key].setdefault(row.role, [0, 0])
        used[0], used[1] = used[0] + usage.tokens, used[1] + 1
        if row.role in _WRITERS and not row.follows:
            self._used[row.key] = self._used.get(row.key, Used()).plus(usage, row.task_category)

    def _history(self, key: str) -> ModelHistory:
        parts: dict[str, list[list[int]]] = defaultdict(list)
        attempts = Counter[Attempted]()
        for ending, times in self._endings[key].items():
            parts[ending.role].append([each * times for each in ending.tally])
            if ending.attempt and times:
                attempts[ending.attempt] += times
        tallies = {role: Tally(*map(sum, zip(*rows, strict=True))) for role, rows in parts.items()}
        means = {role: total / runs for role, (total, runs) in self._tokens[key].items()}
        leans = {role: tally.lean for role, tally in tallies.items()}
        return ModelHistory(tallies, leans, means, attempts, self._used.get(key))


def _attempt_in(row: TelemetryRow) -> Attempted | None:
    if row.role not in _WRITERS or not row.counts or (solved := row.has_solved) is None:
        return None
    return Attempted(solved, row.task_category, tuple(row.after or ()), row.workspace)


def track_records(histories: Mapping[str, ModelHistory]) -> list[TrackRecord]:
    return [
        TrackRecord.of(key, role, tally)
        for key in sorted(histories)
        for role, tally in sorted(histories[key].tallies.items())
        if tally.samples
    ]
