"""A model as routing sees it: its ratings, how it is billed, and its cost efficiency."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from council_tui.core.domain.config import BillingEntry, Config, ModelProfile
from council_tui.core.domain.models import BillingType, Model, RosterEntry, Tier
from council_tui.core.domain.record import spelling_in
from council_tui.core.domain.roles import DIMENSIONS, Factor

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


@dataclass(frozen=True)
class Candidate:
    model: Model
    profile: ModelProfile
    billing: BillingEntry
    values: Mapping[Factor, float]
    # The listed price, where it counted towards cost efficiency.
    price: float | None

    @property
    def problem(self) -> str | None:
        """Why it can sit in no role at all."""
        if not self.model.available:
            return f"not callable: {self.model.unavailable_reason}"
        if self.profile.disabled:
            return "its profile is disabled"
        return "its billing entry is disabled" if self.billing.disabled else None

    @property
    def entry(self) -> RosterEntry:
        return RosterEntry(
            model=self.model,
            billing_type=self.billing.billing_type,
            cost_multiplier=self.billing.multiplier,
            problem=self.problem,
        )


def candidate_for(model: Model, config: Config) -> Candidate:
    profiles = config.profiles.models
    profile = profiles.get(spelling_in(profiles, model.key)) or ModelProfile()
    billing = _billing(model, profile, config)
    pays_per_token = billing.billing_type in ("metered", "unknown")
    price = model.api_cost.typical if model.api_cost and pays_per_token else None
    values = _ratings(model, profile)
    values["costEfficiency"] = _cost_efficiency(billing, price, config.routing.api_price_weight)
    return Candidate(model, profile, billing, values, price)


def _ratings(model: Model, profile: ModelProfile) -> dict[Factor, float]:
    values = dict(_BASELINE)
    values["reasoning"] = 6 if model.reasoning else 4
    if model.tier:
        speed, rest = _TIERS[model.tier]
        values = {**dict.fromkeys(DIMENSIONS, rest), "speed": speed}
    window = model.context_window or 0
    steps = ((500_000, 8), (128_000, 6), (64_000, 5), (0, 4))
    values["longContext"] = next(rating for size, rating in steps if window >= size)
    for name, rating in profile.ratings().items():
        values[name] = _BASELINE[name] if rating is None else rating
    return values


def _billing(model: Model, profile: ModelProfile, config: Config) -> BillingEntry:
    entries = config.billing.providers
    for name in filter(None, (profile.billing_profile, model.key, model.provider)):
        if entry := entries.get(spelling_in(entries, name)):
            return entry
    if "-token-plan-" in f"-{model.provider.lower()}-":
        return BillingEntry(billing_type="subscription", cost_multiplier=0.1)
    listed = model.api_cost is not None and model.api_cost.typical is not None
    return BillingEntry(billing_type="metered" if listed else "unknown")


def _cost_efficiency(billing: BillingEntry, price: float | None, price_weight: float) -> float:
    plan = _clamp(10 / (1 + billing.multiplier) + _BILLING_BONUS[billing.billing_type])
    if price is None:
        return plan
    listed = round(_clamp(10 - 2 * math.log2(1 + price)), 4)
    return plan * (1 - price_weight) + listed * price_weight


def _clamp(value: float) -> float:
    return min(10.0, max(0.0, value))
