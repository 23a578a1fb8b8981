"""`build`: a plan for a host to delegate from, which is put on record."""

import asyncio
from contextlib import suppress

from council_tui.core.domain.errors import ConfigError, CouncilError
from council_tui.core.domain.requests import JobRequest
from council_tui.core.domain.roles import ROLES
from council_tui.core.jobs.services import Services
from council_tui.core.staffing.plan import Plan
from council_tui.core.staffing.snapshot import StaffingSnapshot


async def build_plan(services: Services, request: JobRequest) -> Plan:
    snapshot = await services.snapshots.read()
    snapshot.conditions.require_known_rules()
    plan = await services.staffing.plan_for_a_host(request, snapshot)
    states = {each.state for each in snapshot.candidates if each.model.available}
    if states == {"denied"}:
        raise CouncilError(f"The route policy admits no model. Edit {services.limits.policy.path}.")
    if plan.composition and not plan.experts:
        raise CouncilError(f'The composition "{plan.composition}" seats nobody. {plan.obstacle}')
    if obstacle := await asyncio.to_thread(_known_obstacle, services, request, plan, snapshot):
        plan.warnings.append(obstacle)
    if request.composition or request.cost_policy:
        await asyncio.to_thread(services.compositions.bind, services.session.key, plan.composition)
    try:
        await asyncio.to_thread(services.state.add_plan, plan)
    except ConfigError as error:
        plan.warnings.append(f"This plan was not recorded. {error}")
    return plan


def _known_obstacle(
    services: Services, request: JobRequest, plan: Plan, snapshot: StaffingSnapshot
) -> str | None:
    """Why the tests could not run on the base when that was last tried. It blocks."""
    role = next((seat.role for seat in plan.experts if ROLES[seat.role].writes), None)
    head = snapshot.checkout.head
    if not (role and head) or (request.include_uncommitted and snapshot.checkout.uncommitted):
        return None
    with suppress(CouncilError, OSError):
        if check := services.checks.for_new_work(request.check, role=role):
            known = services.checks.last_known(check, head)
            if known and known.cannot_run:
                return f"{known.summary} `council workspace --run-check` tries them again."
    return None
