"""A model as routing sees it: its ratings, its billing, and whatever stands in its way."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Literal

from pydantic import Field

from council_tui.core.domain.config import BillingEntry, Config, ModelProfile
from council_tui.core.domain.limits.ledger import Ledger, ProviderLimits, slot_group
from council_tui.core.domain.limits.markers import Marker
from council_tui.core.domain.models import BY_THE_TOKEN, BillingType, Model, Tier
from council_tui.core.domain.record import Record, Spellings, now
from council_tui.core.domain.roles import DIMENSIONS, Factor
from council_tui.core.domain.routing.assessment import AssessmentFile, Calibration
from council_tui.core.domain.routing.learning import Tallies, Tally, TrackRecord, track_records
from council_tui.core.domain.routing.route_policy import RoutePolicy

BillingSource = Literal[
    "user-config", "model-assessment", "pi-provider-catalog", "pi-model-catalog", "unverified"
]
State = Literal["ready", "limited", "denied", "disabled", "misconfigured"]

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
BILLING_REASONS: Mapping[BillingSource, str] = {
    "user-config": "set in council-config.json",
    "model-assessment": "set in the model assessment",
    "pi-provider-catalog": "the provider's name says token-plan",
    "pi-model-catalog": "the model has a listed price",
    "unverified": "nothing says how it is billed",
}


@dataclass(frozen=True)
class Conditions:
    """Everything but the roster that routing reads, at one moment."""

    config: Config
    assessment: AssessmentFile = field(default_factory=AssessmentFile)
    policy: RoutePolicy = field(default_factory=RoutePolicy)
    session_key: str = "default"
    ledger: Ledger = field(default_factory=Ledger)
    # Live executions by `slot_group`, in every process.
    in_flight: Mapping[str, int] = field(default_factory=dict)
    tallies: Tallies = field(default_factory=dict)
    at: datetime = field(default_factory=now)

    def limits(self, provider: str) -> ProviderLimits:
        busy = self.in_flight.get(slot_group(provider), 0)
        return self.ledger.limits(provider, self.policy.caps(provider), self.at, busy)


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


@dataclass(slots=True)
class Candidate:
    model: Model
    key: str
    profile: ModelProfile
    billing: BillingEntry
    billing_source: BillingSource
    values: Mapping[Factor, float]
    # The listed price, where it counted towards cost efficiency.
    price: float | None
    limits: ProviderLimits
    tallies: Mapping[str, Tally]
    calibration: Calibration | None
    marker: Marker | None
    # Whether a tier or a calibration stands in for an assessment.
    is_rated: bool
    state: State = "ready"
    # Why it can sit in no role at all.
    problem: str | None = None

    @property
    def fits_a_budget(self) -> bool:
        cost = self.model.api_cost
        return self.billing.billing_type not in BY_THE_TOKEN or bool(cost and cost.known)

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
            records=track_records({self.key: dict(self.tallies)}),
        )


def candidates_for(models: Iterable[Model], conditions: Conditions) -> list[Candidate]:
    appraiser = _Appraiser(conditions)
    return [appraiser.candidate(model) for model in models]


class _Appraiser:
    def __init__(self, conditions: Conditions) -> None:
        config, assessment, policy = conditions.config, conditions.assessment, conditions.policy
        self._conditions, self._limits = conditions, cache(conditions.limits)
        self._profiles, self._no_profile = Spellings(config.profiles.models), ModelProfile()
        self._assessed = Spellings(assessment.models)
        self._calibrated = Spellings(assessment.calibration)
        self._markers = Spellings(assessment.model_availability)
        self._billing: Mapping[BillingSource, Spellings[BillingEntry]] = {
            "user-config": Spellings(config.billing.providers),
            "model-assessment": Spellings(assessment.billing),
        }
        self._policies = {
            "the route policy": policy.system,
            "this session's route policy": policy.session(conditions.session_key, conditions.at),
        }

    def candidate(self, model: Model) -> Candidate:
        key, conditions = model.key, self._conditions
        profile = self._profiles.get(key) or self._no_profile
        price = model.api_cost.typical if model.api_cost else None
        billing, source = self._billing_of(model, profile, listed=price is not None)
        price = price if billing.billing_type in BY_THE_TOKEN else None
        calibration, marker = self._calibrated.get(key), self._markers.get(key)
        layers = [each.ratings for each in (self._assessed.get(key), calibration, profile) if each]
        values = _described(model)
        for layer in layers:
            for name, rating in layer.items():
                values[name] = _BASELINE[name] if rating is None else rating
        weight = conditions.config.routing.api_price_weight
        values["costEfficiency"] = _cost_efficiency(billing, price, weight)
        found = Candidate(
            model,
            key,
            profile,
            billing,
            source,
            values,
            price,
            self._limits(model.provider),
            conditions.tallies.get(key, {}),
            calibration,
            marker if marker and marker.is_live(conditions.at) else None,
            is_rated=bool(model.tier or calibration),
        )
        found.state, found.problem = self._obstacle(found)
        return found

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

    def _obstacle(self, found: Candidate) -> tuple[State, str | None]:
        if not found.model.available:
            return "misconfigured", f"not callable: {found.model.unavailable_reason}"
        for name, entry in self._policies.items():
            if entry and (objection := entry.objection(found.model)):
                return "denied", f"{name} {objection}"
        if found.profile.disabled or found.billing.disabled:
            what = "profile" if found.profile.disabled else "billing entry"
            return "disabled", f"its {what} is disabled"
        if reached := found.limits.cap_reached:
            return "limited", reached
        if (marker := found.marker) and not found.profile.override_unavailable_marker:
            return "limited", f"marked {marker.describe(self._conditions.at)} more"
        return "ready", None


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
