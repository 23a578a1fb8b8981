"""A candidate for a seat: a route, with the model's ratings and its history."""

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from pydantic import Field

from council_tui.core.domain.config import BillingEntry
from council_tui.core.domain.models import Model, Tier
from council_tui.core.domain.record import Record, Spellings
from council_tui.core.domain.roles import DIMENSIONS, Factor
from council_tui.core.domain.token_cost import BY_THE_TOKEN, BillingType
from council_tui.core.limits.assessment import Calibration
from council_tui.core.limits.conditions import Conditions
from council_tui.core.limits.markers import Marker
from council_tui.core.limits.routes import BillingSource, Route, State, Terms, TermsReader
from council_tui.core.limits.token_ledger import ProviderLimits
from council_tui.core.staffing.learning_from_results import ModelHistory, TrackRecord, track_records

Histories = Mapping[str, ModelHistory]

_BASELINE: Mapping[Factor, float] = {**dict.fromkeys(DIMENSIONS, 5.0), "autonomousExecution": 4.0}
# Speed, then every other dimension.
_TIERS: Mapping[Tier, tuple[float, float]] = {
    "strong": (4, 9),
    "standard": (6, 7),
    "fast": (9, 5.5),
}
_BILLING_BONUS: Mapping[BillingType, float] = {
    "free": 2,
    "subscription": 1.5,
    "metered": 0,
    "unknown": -0.5,
    "quota": -1,
}
_NO_HISTORY = ModelHistory()


class RosterEntry(Record):
    model: Model
    billing_type: BillingType
    cost_multiplier: float
    billing_source: BillingSource
    state: State
    # Why routing will not choose it now, if so.
    problem: str | None = None
    marker: Marker | None = None
    limits: ProviderLimits
    ratings: dict[Factor, float]
    calibration: Calibration | None = None
    records: list[TrackRecord] = Field(default_factory=list)


class BaseScore(NamedTuple):
    """A model's score in a seat, before any team is considered."""

    # The record that it was worked out from, and what that added.
    history: ModelHistory
    learning: float
    exact: float
    score: float
    # Why it is unfit for the role, if so.
    fault: str | None


class RatedModel(NamedTuple):
    """What follows from the files that people edit, and so holds from one ranking to the next."""

    terms: Terms
    values: Mapping[Factor, float]
    price: float | None
    calibration: Calibration | None
    base_scores: dict[str, BaseScore]


@dataclass(slots=True)
class Candidate(Route):
    values: Mapping[Factor, float]
    # The listed price, where it counted towards cost efficiency.
    price: float | None
    calibration: Calibration | None
    # By the kind of seat that it has been ranked for.
    base_scores: dict[str, BaseScore]
    history: ModelHistory

    @property
    def is_rated(self) -> bool:
        """Whether a tier or a calibration stands in for an assessment."""
        return bool(self.model.tier or self.calibration)

    @property
    def entry(self) -> RosterEntry:
        return RosterEntry(
            model=self.model,
            billing_type=self.billing.billing_type,
            cost_multiplier=self.billing.multiplier,
            billing_source=self.billing_source,
            state=self.state,
            problem=self.problem,
            marker=self.marker,
            limits=self.limits,
            ratings=dict(self.values),
            calibration=self.calibration,
            records=track_records({self.key: self.history}),
        )


def candidates_for(
    models: Sequence[Model], conditions: Conditions, histories: Histories | None = None
) -> list[Candidate]:
    return RatingCache().candidates(models, conditions, histories or {})


class RatingCache:
    """It rates afresh only when one of the files has been read again."""

    def __init__(self) -> None:
        self._made: tuple[tuple[object, ...], list[RatedModel]] | None = None

    def candidates(
        self, models: Sequence[Model], conditions: Conditions, histories: Histories
    ) -> list[Candidate]:
        policy, at = conditions.policy, conditions.at
        session = policy.session(conditions.session_key, at)
        sources = models, conditions.config, conditions.assessment, policy.system, session
        if (made := self._made) is None or not all(map(operator.is_, made[0], sources)):
            self._made = made = sources, _rate(models, conditions)
        limits_of = cache(conditions.limits)
        return [
            Candidate(
                t.model,
                t.key,
                t.profile,
                t.billing,
                t.billing_source,
                t.last_marker,
                t.barred,
                limits_of(t.model.provider),
                values,
                price,
                calibration,
                base_scores,
                histories.get(t.key, _NO_HISTORY),
            ).apply(conditions)
            for t, values, price, calibration, base_scores in made[1]
        ]


def _rate(models: Sequence[Model], conditions: Conditions) -> list[RatedModel]:
    reader, price_weight = TermsReader(conditions), conditions.config.routing.api_price_weight
    assessed = Spellings(conditions.assessment.models)
    calibrated = Spellings(conditions.assessment.calibration)
    rated = []
    for terms in map(reader.terms, models):
        cost, calibration = terms.model.api_cost, calibrated.get(terms.key)
        price = cost.typical if cost and terms.billing.billing_type in BY_THE_TOKEN else None
        values = _described(terms.model)
        for layer in filter(None, (assessed.get(terms.key), calibration, terms.profile)):
            for name, rating in layer.ratings.items():
                values[name] = _BASELINE[name] if rating is None else rating
        values["costEfficiency"] = _cost_efficiency(terms.billing, price, price_weight)
        rated.append(RatedModel(terms, values, price, calibration, {}))
    return rated


def _described(model: Model) -> dict[Factor, float]:
    """The ratings that follow from the roster alone."""
    values = dict(_BASELINE)
    values["reasoning"] = 6 if model.reasoning else 4
    if model.tier:
        speed, rest = _TIERS[model.tier]
        values = {**dict.fromkeys(DIMENSIONS, rest), "speed": speed}
    window = model.context_window or 0
    steps = ((500_000, 8), (128_000, 6), (64_000, 5), (0, 4))
    values["longContext"] = next(rating for size, rating in steps if window >= size)
    return values


def _cost_efficiency(billing: BillingEntry, price: float | None, price_weight: float) -> float:
    plan = _clamp(10 / (1 + billing.multiplier) + _BILLING_BONUS[billing.billing_type])
    if price is None:
        return plan
    listed = round(_clamp(10 - 2 * math.log2(1 + price)), 4)
    return plan * (1 - price_weight) + listed * price_weight


def _clamp(value: float) -> float:
    return min(10.0, max(0.0, value))
