"""Moving each model's ability from its starting point towards its results.

Some of what the results show is common to all models, since one user's tasks are easier than
another's. So a cheap model that does well does not overtake a strong one that is never tried.
"""

from collections.abc import Mapping

from council_tui.core.domain.attempts import Attempted, ease_of
from council_tui.core.staffing.estimates.difficulty import ability_for, chance_after
from council_tui.core.staffing.estimates.ladders import WITH_TESTER
from council_tui.core.staffing.estimates.starting_point import StartingPoint

# How far a model may be from its starting point. The index is out by about 9 points in 100, and
# anything else by more.
_INDEX_SPREAD, _OTHER_SPREAD = 0.25, 0.4
# How far all models together may be above theirs, and below. That is lopsided because a model that
# is overrated gets tried, and so corrected, while one that is underrated does not.
_EASIER, _HARDER = 0.6, 0.25
# What a model says of the others, if it started from a guess.
_GUESSED = 0.1
# What an attempt in another repository counts for.
_ELSEWHERE = 0.5
# How far an untried model stays below a better one, until that solves under a third of its tasks.
_BELOW, _HOPELESS = 0.1, -0.45
_ROUNDS, _LIMIT, _NUDGE = 5, 2.5, 0.05


def abilities(
    starts: Mapping[str, StartingPoint],
    results: Mapping[str, Mapping[Attempted, int]],
    workspace: str | None,
) -> dict[str, float]:
    """By model key. `results` count each model's attempts."""
    first = {key: ability_for(start.chance) for key, start in starts.items()}
    now = dict(first)
    tried = {
        key: (_INDEX_SPREAD if start.basis == "index" else _OTHER_SPREAD) ** 2
        for key, start in starts.items()
        if results.get(key)
    }
    for _ in range(_ROUNDS if tried else 0):
        seen = {key: _measured(key, now, results[key], workspace) for key in tried}
        weights = {key: 1 / (tried[key] + variance) for key, (_, variance) in seen.items()}
        says = {k: w * (_GUESSED if starts[k].basis == "price" else 1) for k, w in weights.items()}
        common = sum(says[key] * (seen[key][0] - first[key]) for key in tried)
        common /= sum(says.values()) + (_EASIER if common > 0 else _HARDER) ** -2
        now = {key: ability + common for key, ability in first.items()}
        for key, variance in tried.items():
            now[key] += variance * weights[key] * (seen[key][0] - now[key])
        now = {key: min(max(ability, -_LIMIT), _LIMIT) for key, ability in now.items()}
    # That a better model has found these tasks hard is no reason to put an untried one above it.
    standing = [(first[key], now[key]) for key in tried if now[key] > _HOPELESS]
    for key in now.keys() - tried.keys():
        better = (
            (start - first[key], ability) for start, ability in standing if start > first[key]
        )
        now[key] = min([now[key], *(ability - min(lead, _BELOW) for lead, ability in better)])
    return now


def _measured(
    key: str, now: Mapping[str, float], results: Mapping[Attempted, int], workspace: str | None
) -> tuple[float, float]:
    """Its ability by its results alone, by one step of Fisher scoring, and the variance."""
    pull, information = 0.0, 1e-9
    for attempt, times in results.items():
        ease = ease_of(attempt.task_class)
        failed = [now.get(other, 0) + ease for other in attempt.after]
        chance = WITH_TESTER.accepts(chance_after(now[key] + ease, failed))
        nudged = WITH_TESTER.accepts(chance_after(now[key] + ease + _NUDGE, failed))
        slope = (nudged - chance) / _NUDGE
        weight = times * (1 if attempt.workspace in (None, workspace) else _ELSEWHERE)
        weight *= slope / (chance * (1 - chance))
        pull += weight * (attempt.solved - chance)
        information += weight * slope
    return now[key] + pull / information, 1 / information
