"""Seating a council for a task."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import datetime

from pydantic import Field, PrivateAttr

from council_tui.core.domain.config import CostPolicy
from council_tui.core.domain.models import Model
from council_tui.core.domain.record import Record, new_id, now
from council_tui.core.domain.requests import Contest, JobRequest
from council_tui.core.domain.results import Standing
from council_tui.core.domain.roles import ROLES, RoleId, TaskClass
from council_tui.core.limits.assessment import inventory_fingerprint
from council_tui.core.staffing.candidates import Candidate
from council_tui.core.staffing.compositions import CompositionSummary
from council_tui.core.staffing.race_and_ladder_models import ChosenModels, racers, rungs
from council_tui.core.staffing.scoring import Criteria, Ranking, Scored, rank, reasoning_level
from council_tui.core.staffing.task_class import classify_task, team_for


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
    # Model key to the reason it cannot take this seat.
    excluded: dict[str, str]
    _decided: tuple[Ranking, Scored] = PrivateAttr()

    def standings(self) -> list[Standing]:
        """Why this model, and then why not each of the others."""
        ranking, chosen = self._decided
        return ranking.standings(chosen)


class Plan(Record):
    id: str
    task: str
    task_class: TaskClass
    created_at: datetime
    inventory_fingerprint: str
    cost_policy: CostPolicy | None = None
    composition: str | None = None
    composition_menu: list[CompositionSummary] | None = None
    # With one, the writer's role has a seat for each attempt.
    contest: Contest | None = None
    experts: list[PlannedSeat]
    warnings: list[str]
    # Why no job can start from this plan: the seat that does the main work is empty.
    obstacle: str | None = Field(default=None, exclude=True)


def plan_team(
    request: JobRequest,
    candidates: Sequence[Candidate],
    criteria_for: Callable[[RoleId], Criteria],
    skills: Collection[str] = (),
    *,
    may_wait: bool = False,
) -> Plan:
    """With `may_wait`, a seat that nobody can take now goes to a model that only lacks a slot."""
    routing = criteria_for("scout").routing
    task_class = classify_task(request.task, routing.task_classification)
    limit = min(request.max_experts or routing.max_experts, routing.max_experts)
    roles, dropped = _roles_for(request, task_class, limit)
    plan = Plan(
        id=new_id("council"),
        task=request.task,
        task_class=task_class,
        created_at=now(),
        inventory_fingerprint=inventory_fingerprint(
            [c.key for c in candidates if c.model.available and not c.model.virtual]
        ),
        cost_policy=request.cost_policy,
        contest=request.contest,
        experts=[],
        warnings=[f"A limit of {limit} leaves out: {', '.join(dropped)}."] if dropped else [],
    )
    lead = next((role for role in roles if ROLES[role].writes), roles[0])
    if request.contest and not ROLES[lead].writes:
        plan.obstacle = (
            f"A {request.contest} compares changes, and this task seats no writer. "
            "Ask for a change, or start it as a plain job."
        )
    elif request.contest:
        split = roles.index(lead) + 1
        judges = [role for role in roles[split:] if ROLES[role].judges]
        roles = [*roles[:split], *(judges if request.ladder else ("reviewer",))]
    seated: list[Model] = []
    for role in roles:
        ranking = rank(candidates, replace(criteria_for(role), seated=tuple(seated)))
        order = ranking.in_order() or (ranking.in_order(queued=True) if may_wait else [])
        if not order:
            plan.warnings.append(ranking.why_empty())
            if role == lead or (request.plan and role == "planner"):
                plan.obstacle = plan.warnings[-1]
            continue
        chosen = ChosenModels(order[:1], [])
        if request.contest and ROLES[role].writes:
            most = request.race or request.ladder or 1
            chosen = (racers if request.race else rungs)(ranking, most)
        seated += [each.candidate.model for each in chosen.models]
        plan.experts += [_seat(each, ranking, skills) for each in chosen.models]
        plan.warnings += chosen.warnings
    return plan


def _roles_for(
    request: JobRequest, task_class: TaskClass, limit: int
) -> tuple[list[RoleId], list[RoleId]]:
    """Those to seat, and those that the limit drops. It never drops a planner that is asked for."""
    if request.ask:
        return [request.role or "scout"], []
    if task_class == "architecture" and (request.plan or request.follows):
        # Either asks for a change, whatever the task's words.
        task_class = "normal"
    roles, dropped = ([request.role], []) if request.role else team_for(task_class, limit)
    if request.plan and "planner" not in roles:
        at = next(place for place, role in enumerate(roles) if ROLES[role].writes)
        roles = [*roles[:at], "planner", *roles[at:]]
    return roles, [role for role in dropped if role not in roles]


def _seat(chosen: Scored, ranking: Ranking, skills: Collection[str]) -> PlannedSeat:
    model, role = chosen.candidate.model, ROLES[ranking.criteria.role]
    others = [scored for scored in ranking.eligible[:4] if scored is not chosen][:3]
    seat = PlannedSeat(
        role=role.id,
        model=model.key,
        provider=model.provider,
        family=model.family,
        score=chosen.score,
        reason=chosen.reasons(),
        read_only=not role.writes,
        reasoning_level=reasoning_level(chosen.candidate, ranking.criteria),
        tools=list(role.tools),
        skills=[name for name in role.skills if name in skills],
        alternatives=[
            Alternative(
                model=other.candidate.key,
                provider=other.candidate.model.provider,
                family=other.candidate.model.family,
                score=other.score,
                reasons=other.reasons(),
            )
            for other in others
        ],
        excluded={key: why for key, why in ranking.excluded.items() if key != model.key},
    )
    seat._decided = ranking, chosen
    return seat
