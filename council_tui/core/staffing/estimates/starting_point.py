"""A model's chance of solving a task, before it has tried any here."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from council_tui.core.domain.models import Model, Tier
from council_tui.core.staffing.estimates.capabilities_index import listing_of

# What it rests on. With "price", nothing else is known of the model.
Basis = Literal["rating", "tier", "index", "price"]

# A fit of the index to SWE-bench Verified, on 16 models. None of them scores above `_FITTED_TO`,
# so a point beyond that counts for half.
_SLOPE, _EVEN_ODDS, _FITTED_TO = 0.099, 142.2, 153
# By tier: the lowest score in it, a typical score, and its rating out of 10.
_TIERS: dict[Tier, tuple[float, float, float]] = {
    "strong": (160, 164, 9),
    "standard": (146, 150, 7),
    "fast": (-math.inf, 141, 5.5),
}
# For a model of which only the price is known: its score at $1 a million tokens, what each
# tenfold rise adds, and the range.
_AT_A_DOLLAR, _PER_TENFOLD, _UNKNOWN_RANGE = 142, 6, (136, 150)
_BELOW_KNOWN = 0.08


class StartingPoint(NamedTuple):
    chance: float
    basis: Basis


def starting_point(model: Model, rating: float | None) -> StartingPoint:
    """`rating` is for coding, out of 10. A tier outranks the index where the two disagree."""
    listing = listing_of(model.id)
    if rating is not None:
        return StartingPoint(_chance_at(_score_for(rating)), "rating")
    if listing and model.tier in (None, suggested_tier(model.id)):
        return StartingPoint(_chance_at(listing.score), "index")
    if model.tier:
        return StartingPoint(_chance_at(_TIERS[model.tier][1]), "tier")
    price = model.api_cost.typical if model.api_cost else None
    score = _AT_A_DOLLAR + _PER_TENFOLD * math.log10(price or 1)
    return StartingPoint(_chance_at(min(max(score, _UNKNOWN_RANGE[0]), _UNKNOWN_RANGE[1])), "price")


def starting_points(rated: Sequence[tuple[Model, float | None]]) -> list[StartingPoint]:
    """Of a roster. Set-up gives an unknown model the standard tier unasked, so with that tier it
    starts below any good model that is known."""
    starts = [starting_point(model, rating) for model, rating in rated]
    known = max((start.chance for start in starts if start.basis == "index"), default=0)
    most = known - _BELOW_KNOWN if known > 0.5 else 1
    return [
        start._replace(chance=min(start.chance, most))
        if start.basis == "tier" and model.tier == "standard" and not listing_of(model.id)
        else start
        for (model, _), start in zip(rated, starts, strict=True)
    ]


def suggested_tier(model_id: str) -> Tier | None:
    """None if the model is unknown."""
    if listing := listing_of(model_id):
        return next(tier for tier, (lowest, _, _) in _TIERS.items() if listing.score >= lowest)
    return None


def _chance_at(score: float) -> float:
    score -= max(0, score - _FITTED_TO) / 2
    return 1 / (1 + math.exp(-_SLOPE * (score - _EVEN_ODDS)))


def _score_for(rating: float) -> float:
    """On the line through the standard tier and the next one in that direction."""
    _, score, middle = _TIERS["standard"]
    _, other_score, other = _TIERS["strong" if rating > middle else "fast"]
    return score + (rating - middle) * (other_score - score) / (other - middle)
