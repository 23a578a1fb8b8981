"""Giving one run its model, its slot and its place to work."""

import asyncio
from dataclasses import replace

from council_tui.core.calls.provider_slots import KeptSlot
from council_tui.core.changes.origins import fresh_origin
from council_tui.core.domain.errors import ConfigError
from council_tui.core.domain.failures import FailureType
from council_tui.core.domain.reports import Report
from council_tui.core.domain.roles import ROLES
from council_tui.core.domain.runs import UNASSIGNED, Run
from council_tui.core.experts.context import RunContext
from council_tui.core.limits.shared_budget import SharedBudget
from council_tui.core.staffing.scoring import Criteria, Ranking, rank, reasoning_level
from council_tui.core.staffing.snapshot import StaffingSnapshot
from council_tui.core.store.skills import skill_text
from council_tui.core.store.slots import Slots
from council_tui.core.workspace.git.command import Git

# How many rivals, and how many excluded models, a run's record explains.
_EXPLAINED = 8


async def take_seat(
    slots: Slots,
    snapshot: StaffingSnapshot,
    run: Run,
    criteria: Criteria,
    shared_budget: SharedBudget,
    level: str | None = None,
) -> RunContext | Ranking:
    """The ranking comes back if nobody can sit. Choosing a model and claiming its slot are one."""
    snapshot.conditions.require_known_rules()
    while order := (ranking := rank(snapshot.candidates, criteria)).in_order():
        chosen, limits = order[0].candidate, order[0].candidate.limits
        routes = await asyncio.to_thread(
            snapshot.routes, chosen, budgeted=criteria.budgeted, saved=run.router_state
        )
        slot = await slots.try_acquire(limits.provider, run.id, limits.max_concurrency)
        if slot is None:
            # Someone took the last since the snapshot was read. The provider's models share this.
            limits.in_flight = limits.max_concurrency
            continue
        run.model, run.billing = chosen.key, chosen.billing.billing_type
        run.reasoning_level = reasoning_level(chosen, criteria, level)
        run.standings = ranking.standings(order[0], _EXPLAINED)
        run.budget_usd = shared_budget.limit
        shared_budget.default_to(snapshot.config.budget.job_usd)
        skills, caveats = _skills(snapshot, run)
        if (planned := criteria.planned) not in (None, chosen.key) and not criteria.pin:
            why = ranking.excluded.get(planned or "", "it has left the roster")
            caveats.append(f"{chosen.key} sits in place of the planned {planned}: {why}.")
        context = RunContext(
            snapshot.roster,
            routes,
            snapshot.config,
            KeptSlot(slots, run.id, limits.provider, slot),
            shared_budget,
            skills,
            caveats=caveats,
        )
        if chosen.model.virtual:
            return replace(context, router_models=snapshot.router_models)
        return context
    return ranking


def refusal(run: Run, ranking: Ranking) -> Report:
    is_unknown = ranking.pin_is_unknown
    run.model = UNASSIGNED if is_unknown else ranking.criteria.pin or UNASSIGNED
    kind: FailureType = "missing_context" if is_unknown else "permission_error"
    return Report("failed", ranking.why_empty(), failure_type=kind)


async def place(
    git: Git, snapshot: StaffingSnapshot, run: Run, *, include_uncommitted: bool
) -> None:
    """Say what a writer starts from."""
    isolation = snapshot.placement.isolation if ROLES[run.role].writes else "none"
    run.in_place = isolation == "bounded-workspace" or None
    if isolation == "git-worktree":
        run.origin = await asyncio.to_thread(fresh_origin, git, include_uncommitted)


def _skills(snapshot: StaffingSnapshot, run: Run) -> tuple[dict[str, str], list[str]]:
    texts: dict[str, str] = {}
    faults = []
    for skill in snapshot.skills:
        if skill.enabled and skill.name in ROLES[run.role].skills and skill.name not in texts:
            try:
                texts[skill.name] = skill_text(skill)
            except ConfigError as error:
                faults.append(str(error))
    return texts, faults
