"""One expert, one attempt: a delegation, or a follow-up to an earlier execution."""

import asyncio
from dataclasses import replace

from council_tui.core.changes.origins import continued_origin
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
from council_tui.core.jobs.services import Workplace, Workplaces
from council_tui.core.limits.shared_budget import Purse
from council_tui.core.staffing.scoring import Ranking
from council_tui.core.staffing.task_class import classify_task
from council_tui.core.workspace.git.checkout import Checkout
from council_tui.core.workspace.placement import real_folder, trespass


async def delegate(workplaces: Workplaces, assignment: Assignment) -> Handle[Result]:
    home, role = workplaces.home, assignment.role
    start = home.store.paths
    folder = real_folder(start, assignment.workspace)
    barred = trespass(home.store.config.load().security, start, folder)
    elsewhere = start if barred else start.moved_to(folder)
    here = home if elsewhere.top == start.top else workplaces.at(elsewhere)
    await here.dispatcher.warm_up()
    # Only a writer depends on the state of the checkout, which takes git to find out.
    bench = await here.staffing.bench(None if ROLES[role].writes else Checkout())
    run = here.dispatcher.new_run(role, assignment.task, assignment.timeout_ms)
    run.task_description = here.dispatcher.redacted(assignment.task_description)
    run.task_class = classify_task(run.task, bench.config.routing.task_classification)
    if barred:
        return here.dispatcher.refuse(
            run, Report("failed", barred, failure_type="permission_error")
        )
    run.workspace, run.subfolder = str(folder), folder.relative_to(elsewhere.top).as_posix()
    run.check = here.dispatcher.check_for(assignment.check, run.subfolder)
    run.sent_from = None if here is home else str(start.top)
    caveats = [bench.left_behind] if bench.left_behind and ROLES[role].writes else []
    criteria = bench.criteria(role, home.staffing.bound(), assignment.model, assignment.budget_usd)
    if plan_id := assignment.council_id:
        criteria = replace(criteria, planned=home.store.state.planned_model(plan_id, role))
        caveats += [] if criteria.planned else [f"The plan {plan_id} has no seat for {role}."]
    await place(here.repository.git, bench, run, include_uncommitted=False)
    purse, level = Purse(assignment.budget_usd), assignment.reasoning_level
    brief = await take_seat(here.store.slots, bench, run, criteria, purse, level)
    if isinstance(brief, Ranking):
        return here.dispatcher.refuse(run, refusal(run, brief))
    return here.dispatcher.start(
        run, replace(brief, caveats=[*brief.caveats, *caveats, *bench.advice])
    )


async def follow_up(here: Workplace, earlier_id: str, request: FollowUp) -> Handle[Result]:
    """A fresh conversation that starts from the earlier change and keeps its base."""
    await here.dispatcher.warm_up()
    git, bench = here.repository.git, await here.staffing.bench()
    earlier = await here.changes.sync(earlier_id)
    run = here.dispatcher.new_run(
        earlier.role, earlier.task, request.timeout_ms or earlier.timeout_ms
    )
    run.task_description, run.check = earlier.task_description, earlier.check
    run.subfolder, run.follows = earlier.subfolder, earlier.id
    run.router_state = earlier.router_state
    run.task_class = classify_task(run.task, bench.config.routing.task_classification)
    run.instructions = git.guard.redact(request.text) or "Resolve the conflicts."
    paths = here.store.paths
    if barred := trespass(bench.config.security, paths, paths.top / run.subfolder, exists=False):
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
        await place(git, bench, run, include_uncommitted=uncommitted)
    handover = [account_of(earlier.result)] if earlier.result else []
    if change and change.current_check and change.current_check.status == "failed":
        handover.append(check_report(change.current_check))
    root, judged = None, here.store.runs.find(earlier.judged or "")
    if judged and judged.change and judged.change.fate == "ready":
        run.judged, root = judged.id, await here.changes.worktree(judged.id)
        handover.append(await evidence_for(git, judged))
    handover += _earlier_instructions(here, earlier)
    handover.append(continuation(run.instructions, change.files if change else [], conflicts))
    pin = request.model or (None if earlier.model == UNASSIGNED else earlier.model)
    budget = request.budget_usd or earlier.budget_usd
    criteria, level = bench.criteria(run.role, None, pin, budget), earlier.reasoning_level
    spent = 0 if request.budget_usd else await asyncio.to_thread(spent_before, here.store, earlier)
    purse = Purse(budget, spent=spent)
    brief = await take_seat(here.store.slots, bench, run, criteria, purse, level)
    if isinstance(brief, Ranking):
        raise CouncilError(brief.why_empty())
    handle = here.dispatcher.start(run, replace(brief, handover="\n\n".join(handover), root=root))
    await here.changes.supersede(earlier.id, run.id)
    return handle


def _earlier_instructions(here: Workplace, earlier: Run | None) -> list[str]:
    """What was asked in earlier rounds still holds."""
    said: list[str] = []
    while earlier and earlier.instructions and len(said) < 20:
        said.insert(0, earlier.instructions)
        earlier = here.store.runs.find(earlier.follows or "")
    return ["## Asked for earlier\n" + "\n\n".join(said)] if said else []
