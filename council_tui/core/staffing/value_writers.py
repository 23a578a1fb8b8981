"""Choosing a job's writers by expected cost: one model, or a ladder."""

from collections.abc import Sequence
from typing import NamedTuple

from council_tui.core.domain.text import in_ten
from council_tui.core.staffing.appraisal import TOO_WEAK, Appraisal, appraise
from council_tui.core.staffing.estimates.ladders import (
    MOST_RUNGS,
    WITH_TESTER,
    WITHOUT_TESTER,
    Ladders,
    Rung,
)
from council_tui.core.staffing.race_and_ladder_models import ChosenModels
from council_tui.core.staffing.reasons import costs, solves
from council_tui.core.staffing.scoring import BY_NAME_ONLY, Ranking, Scored

# The share of changes that a reviewer has to rule on, where none is planned.
RULINGS = 0.15


class Proving(NamedTuple):
    """How far this job can tell a right change from a wrong one."""

    # Why no change could be proven, if so, as the end of a sentence.
    obstacle: str | None = "there is no check"
    # Whether a tester will sit, and whether a test that fails already may define the task.
    has_tester: bool = False
    base_fails: bool = False
    # Whether there is a check at all, whose failures are repaired.
    has_check: bool = False


def appraisal_of(scored: Scored, ranking: Ranking) -> Appraisal:
    return scored.appraisal or appraise(scored.candidate, ranking.criteria.task_class)


def strongest_of(ranking: Ranking) -> tuple[Scored, Appraisal]:
    """Of those that the caps have room for. Of equals, it is the cheapest."""
    return _strongest(_able(ranking))


def ladders_of(
    appraisals: Sequence[Appraisal], proving: Proving, repairs: int, judging: float
) -> Ladders:
    gate = WITH_TESTER if proving.has_tester or proving.base_fails else WITHOUT_TESTER
    return Ladders([Rung(each.ability, each.cost) for each in appraisals], gate, repairs, judging)


def best_value(ranking: Ranking, proving: Proving, repairs: int, ruling: float) -> ChosenModels:
    """`ruling` is what one by a reviewer costs.

    Only the first rung has to fit the budget, since the rest cost nothing until they are reached.
    """
    role, budget = ranking.criteria.role, ranking.criteria.budget_usd
    able = _able(ranking)
    strongest, best = _strongest(able)
    rungs, why_alone = _cheapest(able, proving, repairs, ruling), _why_alone(proving)
    if not rungs[0].appraisal.fits(role, budget):
        fitting = [each for each in able if each[1].fits(role, budget)]
        rungs = _cheapest(fitting or [min(able, key=lambda e: e[1].cost)], proving, repairs, ruling)
        why_alone = ", since the budget is small"
    is_unrivalled = set(ranking.excluded.values()) <= {BY_NAME_ONLY}
    reasons, title = [], "the strongest model, " if is_unrivalled else "the best that can sit, "
    for number, (scored, appraisal, reached) in enumerate(rungs):
        facts = f"{solves(scored.candidate, appraisal)}, {costs(appraisal, role, best)}"
        facts = title * (scored is strongest and len(able) > 1) + facts
        duty = f"takes over in {in_ten(reached)} jobs" if number else "tries first"
        duty = duty if len(rungs) > 1 else f"writes alone{why_alone * (len(able) > 1)}"
        reasons.append(f"{duty}: {facts}")
    return ChosenModels([each.scored for each in rungs], [], reasons)


class _Placed(NamedTuple):
    scored: Scored
    appraisal: Appraisal
    # The share of jobs that get this far.
    reached: float


def _cheapest(
    able: Sequence[tuple[Scored, Appraisal]], proving: Proving, repairs: int, ruling: float
) -> list[_Placed]:
    strongest, best = _strongest(able)
    worthy = [each for each in able if each[1].chance >= TOO_WEAK * best.chance]
    ladders = ladders_of([appraisal for _, appraisal in worthy], proving, repairs, ruling * RULINGS)
    top = next(place for place, (each, _) in enumerate(worthy) if each is strongest)
    places = ladders.cheapest(top, 1 if proving.obstacle else MOST_RUNGS).rungs
    return [
        _Placed(*worthy[place], sum(ladders.climb(places[:number]).left))
        for number, place in enumerate(places)
    ]


def _able(ranking: Ranking) -> list[tuple[Scored, Appraisal]]:
    """Those with room in their caps, if any has. A job waits for a slot, so that is no bar."""
    able = [(each, appraisal_of(each, ranking)) for each in (*ranking.eligible, *ranking.queued)]
    return [each for each in able if each[1].has_room] or able


def _strongest(able: Sequence[tuple[Scored, Appraisal]]) -> tuple[Scored, Appraisal]:
    return max(able, key=lambda each: (each[1].chance, -each[1].cost))


def _why_alone(proving: Proving) -> str:
    if proving.obstacle:
        return f", since {proving.obstacle}"
    is_weak = not (proving.has_tester or proving.base_fails)
    return ", since no tester will sit" if is_weak else ", since no ladder would cost less"
