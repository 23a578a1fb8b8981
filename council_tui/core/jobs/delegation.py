"""One expert, one attempt: a delegation, or a follow-up to an earlier execution."""

import asyncio
from dataclasses import replace

from council_tui.core.changes.origins import continued_origin
from council_tui.core.checks.checks import assign_check
from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.reports import Report
from council_tui.core.domain.requests import Assignment, FollowUp
from council_tui.core.domain.results import Result
from council_tui.core.domain.roles import ROLES
from council_tui.core.domain.runs import UNASSIGNED, Run
from council_tui.core.experts.prompt import account_of, check_report, continuation
from council_tui.core.jobs.dispatch import Handle
from council_tui.core.jobs.job_runner import evidence_for
from council_tui.core.jobs.launch import place, refusal, take_seat
from council_tui.core.jobs.resumed_budget import spent_before
from council_tui.core.jobs.services import ServiceCache, Services
from council_tui.core.limits.shared_budget import SharedBudget
from council_tui.core.staffing.scoring import Ranking
from council_tui.core.staffing.task_class import classify_task
from council_tui.core.workspace.git.checkout import Checkout
from council_tui.core.workspace.placement import folder_obstacle, real_folder


async def delegate(service_cache: ServiceCache, assignment: Assignment) -> Handle[Result]:
    home, role = service_cache.home, assignment.role
    start = home.store.paths
    folder = real_folder(start, assignment.workspace)
    barred = folder_obstacle(home.store.config.load().security, start, folder)
    elsewhere = start if barred else start.moved_to(folder)
    services = home if elsewhere.top == start.top else service_cache.at(elsewhere)
    await services.dispatcher.warm_up()
    # Only a writer depends on the state of the checkout, which takes git to find out.
    snapshot = await services.staffing.snapshot(None if ROLES[role].writes else Checkout())
    run = services.dispatcher.new_run(role, assignment.task, assignment.timeout_ms)
    run.task_description = services.dispatcher.redacted(assignment.task_description)
    run.task_class = classify_task(run.task, snapshot.config.routing.task_classification)
    if barred:
        return services.dispatcher.refuse(
            run, Report("failed", barred, failure_type="permission_error")
        )
    run.workspace, run.subfolder = str(folder), folder.relative_to(elsewhere.top).as_posix()
    assign_check(run, services.checks.for_new_work(assignment.check, subfolder=run.subfolder))
    run.sent_from = None if services is home else str(start.top)
    caveats = [snapshot.left_behind] if snapshot.left_behind and ROLES[role].writes else []
    criteria = snapshot.criteria(
        role, home.staffing.bound(), assignment.model, assignment.budget_usd
    )
    if plan_id := assignment.council_id:
        criteria = replace(criteria, planned=home.state.planned_model(plan_id, role))
        caveats += [] if criteria.planned else [f"The plan {plan_id} has no seat for {role}."]
    await place(services.repository.git, snapshot, run, include_uncommitted=False)
    shared_budget, level = SharedBudget(assignment.budget_usd), assignment.reasoning_level
    context = await take_seat(services.store.slots, snapshot, run, criteria, shared_budget, level)
    if isinstance(context, Ranking):
        return services.dispatcher.refuse(run, refusal(run, context))
    return services.dispatcher.start(
        run, replace(context, caveats=[*context.caveats, *caveats, *snapshot.advice])
    )


async def follow_up(services: Services, earlier_id: str, request: FollowUp) -> Handle[Result]:
    """A fresh conversation that starts from the earlier change and keeps its base."""
    await services.dispatcher.warm_up()
    git, snapshot = services.repository.git, await services.staffing.snapshot()
    earlier = await services.changes.sync(earlier_id)
    run = services.dispatcher.new_run(
        earlier.role, earlier.task, request.timeout_ms or earlier.timeout_ms
    )
    run.task_description = earlier.task_description
    assign_check(run, services.checks.current(earlier))
    run.subfolder, run.follows = earlier.subfolder, earlier.id
    run.router_state = earlier.router_state
    run.task_class = classify_task(run.task, snapshot.config.routing.task_classification)
    run.instructions = git.guard.redact(request.text) or "Resolve the conflicts."
    paths = services.store.paths
    if barred := folder_obstacle(
        snapshot.config.security, paths, paths.top / run.subfolder, exists=False
    ):
        raise CouncilError(barred)
    change, conflicts = earlier.change, list[str]()
    # Merged work is in the branch already, so going on from it means starting from the branch.
    if change and change.fate != "merged" and earlier.origin:
        run.origin, conflicts = await asyncio.to_thread(
            continued_origin, git, earlier.origin, change.snapshot, request.resolve_conflicts
        )
        run.previous_snapshot, run.earlier_accounts = run.origin.start, earlier.accounts
    elif not request.text:
        raise CouncilError(f"{earlier.id} has no open change to resolve. Give instructions.")
    else:
        in_files = bool(change and change.merge and change.merge.landing != "commit")
        uncommitted = in_files or bool(earlier.origin and earlier.origin.uncommitted)
        await place(git, snapshot, run, include_uncommitted=uncommitted)
    handover = [account_of(earlier.result)] if earlier.result else []
    if change and change.current_check and change.current_check.status == "failed":
        handover.append(check_report(change.current_check))
    root, judged = None, services.store.runs.find(earlier.judged or "")
    if judged and judged.change and judged.change.fate == "ready":
        run.judged, root = judged.id, await services.changes.worktree(judged.id)
        handover.append(await evidence_for(git, judged))
    handover += _earlier_instructions(services, earlier)
    handover.append(continuation(run.instructions, change.files if change else [], conflicts))
    pin = request.model or (None if earlier.model == UNASSIGNED else earlier.model)
    budget = request.budget_usd or earlier.budget_usd
    criteria, level = snapshot.criteria(run.role, None, pin, budget), earlier.reasoning_level
    spent = (
        0
        if request.budget_usd
        else await asyncio.to_thread(
            spent_before, services.store, services.limits.spending, earlier
        )
    )
    shared_budget = SharedBudget(budget, spent=spent)
    context = await take_seat(services.store.slots, snapshot, run, criteria, shared_budget, level)
    if isinstance(context, Ranking):
        raise CouncilError(context.why_empty())
    handle = services.dispatcher.start(
        run, replace(context, handover="\n\n".join(handover), root=root)
    )
    await services.changes.supersede(earlier.id, run.id)
    return handle


def _earlier_instructions(services: Services, earlier: Run | None) -> list[str]:
    """What was asked in earlier rounds still holds."""
    said: list[str] = []
    while earlier and earlier.instructions and len(said) < 20:
        said.insert(0, earlier.instructions)
        earlier = services.store.runs.find(earlier.follows or "")
    return ["## Asked for earlier\n" + "\n\n".join(said)] if said else []
