"""What a planned council is expected to cost, beside the strongest model alone."""

from collections.abc import Iterable, Sequence

from council_tui.core.domain.estimates import JobEstimate
from council_tui.core.domain.requests import Contest
from council_tui.core.domain.roles import ROLES
from council_tui.core.domain.token_cost import total_cost
from council_tui.core.staffing.appraisal import Appraisal, share_of
from council_tui.core.staffing.scoring import Ranking, Scored
from council_tui.core.staffing.value_writers import Proving, appraisal_of, ladders_of, strongest_of

Filled = tuple[Ranking, Scored]


def estimate_job(
    seats: Sequence[Filled], contest: Contest | None, proving: Proving, repairs: int
) -> JobEstimate:
    """With no writer, it is the first seat that the strongest model would take."""
    writers = [seat for seat in seats if ROLES[seat[0].criteria.role].writes]
    leads = writers or seats[:1]
    ranking = leads[0][0]
    others = [
        (appraisal_of(scored, own), share_of(own.criteria.role))
        for own, scored in seats
        if own is not ranking
    ]
    strongest, best = strongest_of(ranking)
    own = [appraisal_of(scored, ranking) for _, scored in leads]
    estimate = JobEstimate(strongest=strongest.candidate.key)
    if writers:
        ladders = ladders_of([*own, best], proving, repairs * proving.has_check, 0)
        climb, alone = ladders.climb(range(len(own))), ladders.climb([len(own)])
        times = [1.0] * len(own) if contest == "race" else climb.attempts
        estimate.chance, estimate.strongest_chance = round(climb.chance, 3), round(alone.chance, 3)
        times_alone = alone.attempts[0]
    else:
        times = [times_alone := share_of(ranking.criteria.role)]
    estimate.usd = _money([*others, *zip(own, times, strict=True)])
    estimate.strongest_usd = _money([*others, (best, times_alone)])
    return estimate


def _money(parts: Iterable[tuple[Appraisal, float]]) -> float | None:
    return total_cost((None if each.usd is None else each.usd * times for each, times in parts), 6)
