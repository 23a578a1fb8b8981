"""A model as routing sees it: its ratings, its billing, and whatever stands in its way."""

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

from pydantic import Field

from council_tui.core.domain.config import BillingEntry, ModelProfile
from council_tui.core.domain.models import BY_THE_TOKEN, BillingType, Model, Tier
from council_tui.core.domain.record import Record, Spellings
from council_tui.core.domain.roles import DIMENSIONS, Factor
from council_tui.core.limits.assessment import Calibration
from council_tui.core.limits.budget import output_limit, worst_case
from council_tui.core.limits.conditions import Conditions
from council_tui.core.limits.markers import Marker
from council_tui.core.limits.route_policy import PolicyEntry
from council_tui.core.limits.token_caps import ProviderLimits
from council_tui.core.staffing.history import ModelHistory, TrackRecord, track_records

BillingSource = Literal[
    "user-config", "model-assessment", "pi-provider-catalog", "pi-model-catalog", "unverified"
]
State = Literal["ready", "limited", "denied", "disabled", "misconfigured"]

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
UNKNOWN_RULES = "the route policy or the settings must be corrected first"
BILLING_REASONS: Mapping[BillingSource, str] = {
    "user-config": "set in council-config.json",
    "model-assessment": "set in the model assessment",
    "pi-provider-catalog": "the provider's name says token-plan",
    "pi-model-catalog": "the model has a listed price",
    "unverified": "nothing says how it is billed",
}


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


@dataclass(slots=True)
class RatedModel:
    """What follows from the files that people edit, and so holds from one ranking to the next."""

    model: Model
    key: str
    profile: ModelProfile
    billing: BillingEntry
    billing_source: BillingSource
    values: Mapping[Factor, float]
    # The listed price, where it counted towards cost efficiency.
    price: float | None
    calibration: Calibration | None
    # Its latest, which may have lapsed.
    last_marker: Marker | None
    # Why it can sit in no role, whatever the time.
    barred: tuple[State, str] | None
    # By the kind of seat that it has been ranked for.
    base_scores: dict[str, BaseScore]


@dataclass(slots=True)
class Candidate(RatedModel):
    limits: ProviderLimits
    history: ModelHistory
    marker: Marker | None = None
    state: State = "ready"
    # Why it can sit in no role now.
    problem: str | None = None

    @property
    def is_rated(self) -> bool:
        """Whether a tier or a calibration stands in for an assessment."""
        return bool(self.model.tier or self.calibration)

    @property
    def costs_money(self) -> bool:
        """Or might, for all that is known."""
        cost = self.model.api_cost
        is_free = cost is not None and cost.known and cost.typical is None
        return self.billing.billing_type in BY_THE_TOKEN and not is_free

    @property
    def fits_a_budget(self) -> bool:
        cost = self.model.api_cost
        can_be_held = bool(cost and cost.known) and not self.model.through_pi
        return self.billing.billing_type not in BY_THE_TOKEN or can_be_held

    def worst_case(self, input_tokens: int) -> float:
        """What a budget has to reserve for one request of that size."""
        model = self.model
        if model.api_cost is None or self.billing.billing_type not in BY_THE_TOKEN:
            return 0
        output = model.max_output_tokens or output_limit(bool(model.reasoning))
        return worst_case(model.api_cost, input_tokens, output)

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
    """Appraises afresh only when one of the files has been read again."""

    def __init__(self) -> None:
        self._made: tuple[tuple[object, ...], list[RatedModel]] | None = None

    def candidates(
        self, models: Sequence[Model], conditions: Conditions, histories: Histories
    ) -> list[Candidate]:
        policy, at = conditions.policy, conditions.at
        session = policy.session(conditions.session_key, at)
        sources = models, conditions.config, conditions.assessment, policy.system, session
        if (made := self._made) is None or not all(map(operator.is_, made[0], sources)):
            rater = _Rater(conditions, session)
            self._made = made = sources, [rater.rate(model) for model in models]
        limits_of, found = cache(conditions.limits), []
        for a in made[1]:
            limits, history = (
                limits_of(a.model.provider),
                histories.get(a.key, _NO_HISTORY),
            )
            each = Candidate(
                a.model,
                a.key,
                a.profile,
                a.billing,
                a.billing_source,
                a.values,
                a.price,
                a.calibration,
                a.last_marker,
                a.barred,
                a.base_scores,
                limits,
                history,
            )
            if each.last_marker and each.last_marker.is_live(at):
                each.marker = each.last_marker
            if each.barred:
                each.state, each.problem = each.barred
            elif conditions.obstacle:
                each.barred = each.state, each.problem = "denied", UNKNOWN_RULES
            elif reached := each.limits.cap_reached:
                each.state, each.problem = "limited", reached
            elif each.marker and not each.profile.override_unavailable_marker:
                each.state, each.problem = "limited", f"marked {each.marker.describe(at)} more"
            found.append(each)
        return found


class _Rater:
    def __init__(self, conditions: Conditions, session: PolicyEntry | None) -> None:
        config, assessment = conditions.config, conditions.assessment
        self._price_weight = config.routing.api_price_weight
        self._profiles, self._no_profile = Spellings(config.profiles.models), ModelProfile()
        self._assessed = Spellings(assessment.models)
        self._calibrated = Spellings(assessment.calibration)
        self._markers = Spellings(assessment.model_availability)
        self._billing: Mapping[BillingSource, Spellings[BillingEntry]] = {
            "user-config": Spellings(config.billing.providers),
            "model-assessment": Spellings(assessment.billing),
        }
        self._policies = {
            "the route policy": conditions.policy.system,
            "this session's route policy": session,
        }

    def rate(self, model: Model) -> RatedModel:
        key = model.key
        profile, calibration = (
            self._profiles.get(key) or self._no_profile,
            self._calibrated.get(key),
        )
        price = model.api_cost.typical if model.api_cost else None
        billing, source = self._billing_of(model, profile, listed=price is not None)
        price = price if billing.billing_type in BY_THE_TOKEN else None
        values = _described(model)
        for layer in filter(None, (self._assessed.get(key), calibration, profile)):
            for name, rating in layer.ratings.items():
                values[name] = _BASELINE[name] if rating is None else rating
        values["costEfficiency"] = _cost_efficiency(billing, price, self._price_weight)
        marker, barred = self._markers.get(key), self._bar(model, profile, billing)
        return RatedModel(
            model, key, profile, billing, source, values, price, calibration, marker, barred, {}
        )

    def _billing_of(
        self, model: Model, profile: ModelProfile, listed: bool
    ) -> tuple[BillingEntry, BillingSource]:
        for name in filter(None, (profile.billing_profile, model.key, model.provider)):
            for source, entries in self._billing.items():
                if entry := entries.get(name):
                    return entry, source
        if "-token-plan-" in f"-{model.provider.lower()}-":
            return _inferred("subscription", 0.1), "pi-provider-catalog"
        if listed:
            return _inferred("metered", 1), "pi-model-catalog"
        return _inferred("unknown", 1), "unverified"

    def _bar(
        self, model: Model, profile: ModelProfile, billing: BillingEntry
    ) -> tuple[State, str] | None:
        if not model.available:
            return "misconfigured", f"not callable: {model.unavailable_reason}"
        for name, entry in self._policies.items():
            if entry and (objection := entry.objection(model)):
                return "denied", f"{name} {objection}"
        if profile.disabled or billing.disabled:
            return (
                "disabled",
                f"its {'profile' if profile.disabled else 'billing entry'} is disabled",
            )
        return None


@cache
def _inferred(billing_type: BillingType, multiplier: float) -> BillingEntry:
    return BillingEntry(billing_type=billing_type, cost_multiplier=multiplier)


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
