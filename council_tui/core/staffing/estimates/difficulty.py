"""How models' successes go together: a task that defeats one model tends to defeat the next.

Tasks differ in difficulty, along a normal curve. A model's *ability* is its chance on the same
scale, so an ability of 0 solves half of all tasks, and one of 1 solves 84%.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist

# The share of a result that is down to the task, and not to luck or the model's quirks.
_SHARED = 0.8
_STEPS = 12
_NORMAL = NormalDist()
_POINTS = [(step - (_STEPS - 1) / 2) * 0.5 for step in range(_STEPS)]
# The share of all tasks at each step of difficulty.
SHARES = [_NORMAL.pdf(point) / sum(map(_NORMAL.pdf, _POINTS)) for point in _POINTS]
ability_for = _NORMAL.inv_cdf
chance_for = _NORMAL.cdf


def chances_by_difficulty(ability: float) -> list[float]:
    task, luck = math.sqrt(_SHARED), math.sqrt(1 - _SHARED)
    return [chance_for((ability - task * point) / luck) for point in _POINTS]


def chance_after(ability: float, failed: Sequence[float]) -> float:
    """On a task that models of the `failed` abilities could not solve."""
    if not failed:
        return chance_for(ability)
    left = SHARES
    for chances in map(chances_by_difficulty, failed):
        left = [share * (1.001 - chance) for share, chance in zip(left, chances, strict=True)]
    chances = chances_by_difficulty(ability)
    return sum(share * chance for share, chance in zip(left, chances, strict=True)) / sum(left)
