"""The grades of models on past fixes, and the table that they add up to."""

import math
from collections.abc import Sequence

from council_tui.core.domain.record import Moment, Record, Stored
from council_tui.core.domain.token_cost import total_cost

# For an interval that holds the true rate 19 times in 20.
_Z = 1.96


class HistoryGrade(Stored):
    """A row of `past-fixes.jsonl`."""

    t: Moment
    commit: str
    model: str
    execution_id: str
    solved: bool
    # Absent if the price is unknown.
    cost_usd: float | None = None
    tokens: int = 0


class ModelResult(Record):
    model: str
    attempts: int
    solved: int
    rate: float
    # Wilson's 95% interval of the rate.
    low: float
    high: float
    # Of one attempt, on average.
    cost_usd: float | None = None
    tokens: int


class HistoryReport(Record):
    commits: int
    # Best first, and of equals the cheapest.
    models: list[ModelResult]
    # What this run spent, and why it has fewer results than were asked for, if so.
    cost_usd: float | None = None
    warnings: list[str] | None = None


def report_on(grades: Sequence[HistoryGrade]) -> HistoryReport:
    keys = sorted({grade.model for grade in grades})
    models = [_result(key, [each for each in grades if each.model == key]) for key in keys]
    models.sort(key=lambda each: (-each.rate, math.inf if each.cost_usd is None else each.cost_usd))
    return HistoryReport(commits=len({grade.commit for grade in grades}), models=models)


def interval(solved: int, attempts: int) -> tuple[float, float]:
    middle = (solved + _Z**2 / 2) / (attempts + _Z**2)
    reach = _Z * math.sqrt(solved * (1 - solved / attempts) + _Z**2 / 4) / (attempts + _Z**2)
    return max(0.0, round(middle - reach, 4)), min(1.0, round(middle + reach, 4))


def _result(key: str, grades: Sequence[HistoryGrade]) -> ModelResult:
    count, solved = len(grades), sum(grade.solved for grade in grades)
    (low, high), spent = interval(solved, count), total_cost(grade.cost_usd for grade in grades)
    return ModelResult(
        model=key,
        attempts=count,
        solved=solved,
        rate=round(solved / count, 4),
        low=low,
        high=high,
        cost_usd=None if spent is None else round(spent / count, 8),
        tokens=sum(grade.tokens for grade in grades) // count,
    )
