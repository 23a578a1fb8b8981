"""Seating a council for a task."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from pydantic import Field

from council_tui.core.domain.config import Routing
from council_tui.core.domain.models import Model
from council_tui.core.domain.record import Record, new_id, now, spelling_in
from council_tui.core.domain.requests import JobRequest
from council_tui.core.domain.roles import ROLES, RoleId
from council_tui.core.domain.routing.candidates import Candidate
from council_tui.core.domain.routing.compositions import Composition
from council_tui.core.domain.routing.scoring import CostPolicy, Criteria, Ranking, Scored, rank
from council_tui.core.domain.routing.task_class import TaskClass, classify_task, team_for
from council_tui.core.domain.text import listing


class Alternative(Record):
    model: str
    provider: str
    family: str | None = None
    score: float
    reasons: list[str]


class PlannedSeat(Record):
    role: RoleId
    model: str
    provider: str
    family: str | None = None
    score: float
    reason: list[str]
    read_only: bool
    reasoning_level: str | None = None
    tools: list[str]
    skills: list[str]
    alternatives: list[Alternative]
    # Every model that could take the seat, best first. For menus, so not part of the JSON.
    eligible: list[str] = Field(default_factory=list, exclude=True)


class Plan(Record):
    id: str
    task: str
    task_class: TaskClass
    created_at: datetime
    inventory_fingerprint: str
    cost_policy: CostPolicy | None = None
    composition: str | None = None
    experts: list[PlannedSeat]
    warnings: list[str]
    # Why no job can start from this plan: the seat that does the main work is empty.
    obstacle: str | None = Field(default=None, exclude=True)


def plan_team(
    request: JobRequest,
    candidates: Sequence[Candidate],
    routing: Routing,
    composition: Composition | None = None,
    write_obstacle: str | None = None,
) -> Plan:
    task_class = classify_task(request.task, routing.task_classification)
    limit = min(request.max_experts or routing.max_experts, routing.max_experts)
    roles, dropped = ([request.role], []) if request.role else team_for(task_class, limit)
    plan = Plan(
        id=new_id("council"),
        task=request.task,
        task_class=task_class,
        created_at=now(),
        inventory_fingerprint=_fingerprint(candidates),
        cost_policy=request.cost_policy,
        composition=request.composition,
        experts=[],
        warnings=[f"A limit of {limit} leaves out: {', '.join(dropped)}."] if dropped else [],
    )
    lead = next((role for role in roles if ROLES[role].writes), roles[0])
    keys = [candidate.model.key for candidate in candidates]
    seated: list[Model] = []
    shared = Criteria(
        roles[0],
        routing,
        cost_policy=request.cost_policy or "balanced",
        seated=seated,
        minimum_context_window=request.minimum_context_window or 0,
        write_obstacle=write_obstacle,
    )
    for role in roles:
        entries = composition.roles.get(role, []) if composition else []
        pool = {spelling_in(keys, entry.model): entry.reasoning_level for entry in entries}
        ranking = rank(candidates, replace(shared, role=role, pool=pool))
        chosen = choose(ranking, request.pins.get(role))
        if chosen is None:
            plan.warnings.append(why_empty(role, ranking, request.pins.get(role)))
            if role == lead:
                plan.obstacle = plan.warnings[-1]
            continue
        model = chosen.candidate.model
        seated.append(model)
        level = reasoning_level(chosen.candidate, role, pool.get(model.key))
        plan.experts.append(_seat(role, chosen, ranking, level))
    return plan


def choose(ranking: Ranking, pin: str | None) -> Scored | None:
    """The pinned model if it may sit, and no other in its place; with no pin, the best."""
    return next((s for s in ranking.eligible if pin in (None, s.candidate.model.key)), None)


def why_empty(role: RoleId, ranking: Ranking, pin: str | None) -> str:
    known = [*ranking.excluded, *(scored.candidate.model.key for scored in ranking.eligible)]
    if not known:
        return f"Nobody can sit as {role}: the roster is empty. Run `council` to add a model."
    if pin and pin not in known:
        return f"{pin} is not on the roster. Name one of: {listing(sorted(known))}."
    if pin:
        return f"{pin} cannot sit as {role}: {ranking.excluded[pin]}"
    reasons = set(ranking.excluded.values())
    if len(reasons) == 1:
        return f"Nobody can sit as {role}: {reasons.pop()}"
    each = [f"{key} ({reason})" for key, reason in ranking.excluded.items()]
    return f"Nobody can sit as {role}: {listing(each, 4)}"


def reasoning_level(candidate: Candidate, role: RoleId, asked: str | None) -> str | None:
    """The level to send. One that the model lacks leaves its default in force."""
    level = asked or candidate.profile.preferred_reasoning_by_role.get(role)
    return level if level in (candidate.model.supported_reasoning_levels or ()) else None


def _seat(role: RoleId, chosen: Scored, ranking: Ranking, level: str | None) -> PlannedSeat:
    model = chosen.candidate.model
    others = [scored for scored in ranking.eligible[:4] if scored is not chosen][:3]
    return PlannedSeat(
        role=role,
        model=model.key,
        provider=model.provider,
        family=model.family,
        score=chosen.score,
        reason=chosen.reasons(),
        read_only=not ROLES[role].writes,
        reasoning_level=level,
        tools=list(ROLES[role].tools),
        skills=list(ROLES[role].skills),
        alternatives=[
            Alternative(
                model=other.candidate.model.key,
                provider=other.candidate.model.provider,
                family=other.candidate.model.family,
                score=other.score,
                reasons=other.reasons(),
            )
            for other in others
        ],
        eligible=[scored.candidate.model.key for scored in ranking.eligible],
    )


def _fingerprint(candidates: Sequence[Candidate]) -> str:
    keys = sorted(candidate.model.key for candidate in candidates if candidate.model.available)
    return hashlib.sha256("\n".join(keys).encode()).hexdigest()[:16]
