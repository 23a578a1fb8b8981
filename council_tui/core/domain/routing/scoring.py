"""Ranking candidates for one role. The same inputs always give the same order."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from council_tui.core.domain.config import Routing
from council_tui.core.domain.models import Model
from council_tui.core.domain.roles import ROLES, Factor, RoleId
from council_tui.core.domain.routing.candidates import Candidate

CostPolicy = Literal["economy", "balanced", "speed", "quality"]

_COST_EMPHASIS: Mapping[CostPolicy, float] = {
    "economy": 2,
    "balanced": 1,
    "speed": 0.5,
    "quality": 0.4,
}


@dataclass(frozen=True)
class Criteria:
    """Everything a ranking depends on, other than the candidates."""

    role: RoleId
    routing: Routing
    cost_policy: CostPolicy = "balanced"
    pool: Collection[str] = ()
    seated: Sequence[Model] = ()
    minimum_context_window: int = 0
    # Why nobody can write in this workspace, if so.
    write_obstacle: str | None = None


@dataclass(frozen=True)
class Scored:
    candidate: Candidate
    score: float
    weights: Mapping[Factor, float]
    penalties: Mapping[str, float]

    def reasons(self) -> list[str]:
        values, billing = self.candidate.values, self.candidate.billing
        shares = {name: weight * values[name] for name, weight in self.weights.items()}
        largest = sorted(shares, key=lambda name: -shares[name])[:3]
        reasons = [f"{name} contributed {shares[name]:.2f}" for name in largest]
        reasons.append(f"{billing.billing_type} ×{billing.multiplier:g} billing")
        if self.candidate.price is not None:
            reasons.append(f"listed at ${self.candidate.price:.2f} per million tokens")
        return reasons + [f"{why} (−{cost:g})" for why, cost in self.penalties.items()]


@dataclass(frozen=True)
class Ranking:
    eligible: list[Scored]
    # Model key to the reason it cannot sit.
    excluded: dict[str, str]


def rank(candidates: Sequence[Candidate], criteria: Criteria) -> Ranking:
    weights = weights_for(criteria.role, criteria.routing, criteria.cost_policy)
    ranking = Ranking([], {})
    for candidate in candidates:
        if reason := _exclusion(candidate, criteria):
            ranking.excluded[candidate.model.key] = reason
            continue
        penalties = _penalties(candidate.model, criteria)
        merit = sum(weight * candidate.values[name] for name, weight in weights.items())
        score = round(merit - sum(penalties.values()), 4)
        ranking.eligible.append(Scored(candidate, score, weights, penalties))
    ranking.eligible.sort(key=lambda scored: (-scored.score, scored.candidate.model.key))
    return ranking


def weights_for(role: RoleId, routing: Routing, policy: CostPolicy) -> dict[Factor, float]:
    weights = {**ROLES[role].weights, **routing.role_weights.get(role, {})}
    weights["costEfficiency"] *= _COST_EMPHASIS[policy]
    if policy == "speed":
        weights["speed"] = weights.get("speed", 0.1) * 3
    total = sum(weights.values()) or 1
    return {name: weight / total for name, weight in weights.items()}


def _exclusion(candidate: Candidate, criteria: Criteria) -> str | None:
    model, role = candidate.model, ROLES[criteria.role]
    floor = role.min_tool_reliability
    if role.id == "implementation-worker":
        floor = max(floor, criteria.routing.minimum_worker_tool_reliability)
    if candidate.problem:
        return candidate.problem
    if criteria.pool and model.key not in criteria.pool:
        return "outside the composition's pool"
    if role.id in candidate.profile.incompatible_roles:
        return f"its profile lists {role.id} in incompatibleRoles"
    if role.writes and criteria.write_obstacle:
        return criteria.write_obstacle
    if (reliability := candidate.values["toolReliability"]) < floor:
        return f"toolReliability {reliability:g} is below {floor:g}"
    if (model.context_window or 0) < criteria.minimum_context_window:
        return f"its context window is unknown or below {criteria.minimum_context_window}"
    return None


def _penalties(model: Model, criteria: Criteria) -> dict[str, float]:
    diversity, seated = criteria.routing.diversity, criteria.seated
    penalties = {}
    if any(other.key == model.key for other in seated):
        penalties["already has a seat"] = diversity.repeated_model_penalty
    if criteria.role == "reviewer":
        if any(other.provider == model.provider for other in seated):
            penalties["shares a provider with the team"] = diversity.reviewer_same_provider_penalty
        if model.family and any(other.family == model.family for other in seated):
            penalties["shares a family with the team"] = diversity.reviewer_same_family_penalty
    return {why: cost for why, cost in penalties.items() if cost}
