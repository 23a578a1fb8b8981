"""A follow-up: a fresh conversation that starts from an earlier change and keeps its base."""

import asyncio
from datetime import timedelta

from council_tui.core.changes.base_commit import continued_origin
from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.record import now
from council_tui.core.domain.requests import FollowUp
from council_tui.core.domain.results import Result
from council_tui.core.domain.runs import UNASSIGNED, Run
from council_tui.core.experts.prompt import account_of, check_report, continuation
from council_tui.core.jobs.earlier_work import evidence_for
from council_tui.core.jobs.launch import Refusal, launch
from council_tui.core.jobs.live_work import Handle
from council_tui.core.jobs.run_spec import RunSpec
from council_tui.core.jobs.services import ServiceCache, Services
from council_tui.core.limits.shared_budget import SharedBudget
from council_tui.core.limits.token_ledger import day_key
from council_tui.core.staffing.task_class import classify_task
from council_tui.core.workspace.placement import folder_obstacle


async def follow_up(
    service_cache: ServiceCache, earlier_id: str, request: FollowUp
) -> Handle[Result]:
    services, home = service_cache.holding(earlier_id), service_cache.home
    git, paths = services.repository.git, services.store.paths
    snapshot = await services.snapshots.read()
    earlier = await services.changes.sync(earlier_id)
    folder, change = paths.top / earlier.subfolder, earlier.change
    if barred := folder_obstacle(snapshot.config.security, paths, folder, exists=False):
        raise CouncilError(barred)
    origin, conflicts = None, list[str]()
    # Merged work is in the branch already, so going on from it means starting from the branch.
    if change and change.fate != "merged" and earlier.origin:
        origin, conflicts = await asyncio.to_thread(
            continued_origin, git, earlier.origin, change.snapshot, request.resolve_conflicts
        )
    elif not request.text:
        raise CouncilError(f"{earlier.id} has no open change to resolve. Give instructions.")
    instructions = git.guard.redact(request.text) or "Resolve the conflicts."
    judged = services.store.runs.find(earlier.judged or "")
    judged = judged if judged and judged.change and judged.change.fate == "ready" else None
    root = await services.changes.worktree(judged.id) if judged else None
    handover = [account_of(earlier.result)] if earlier.result else []
    if change and change.current_check and change.current_check.status == "failed":
        handover.append(check_report(change.current_check))
    handover += [await evidence_for(git, await services.changes.sync(judged.id))] if judged else []
    handover += _earlier_instructions(services, earlier)
    handover.append(continuation(instructions, change.files if change else [], conflicts))
    budget = request.budget_usd or earlier.budget_usd
    spent = 0 if request.budget_usd else await asyncio.to_thread(_spent_before, services, earlier)
    in_files = bool(change and change.merge and change.merge.landing != "commit")
    spec = RunSpec(
        earlier.role,
        earlier.task,
        request.timeout_ms or earlier.timeout_ms,
        SharedBudget(budget, spent=spent),
        earlier.task_description,
        classify_task(earlier.task, snapshot.config.routing.task_classification),
        earlier.reasoning_level,
        services.checks.current(earlier),
        folder,
        sent_from=earlier.sent_from if services is home else str(home.store.paths.top),
        origin=origin,
        include_uncommitted=in_files or bool(earlier.origin and earlier.origin.uncommitted),
        handover="\n\n".join(handover),
        judged=judged.id if judged else None,
        root=root,
        follows=earlier,
        instructions=instructions,
    )
    pin = request.model or (None if earlier.model == UNASSIGNED else earlier.model)
    outcome = await launch(
        services, spec, snapshot, snapshot.criteria(spec.role, None, pin, budget)
    )
    if isinstance(outcome, Refusal):
        raise CouncilError(outcome.reason)
    await services.changes.mark_followed_up(earlier.id, outcome.run.id)
    return outcome.handle


def _earlier_instructions(services: Services, earlier: Run | None) -> list[str]:
    """What was asked in earlier rounds still holds."""
    said: list[str] = []
    while earlier and earlier.instructions and len(said) < 20:
        said.insert(0, earlier.instructions)
        earlier = services.store.runs.find(earlier.follows or "")
    return ["## Asked for earlier\n" + "\n\n".join(said)] if said else []


def _spent_before(services: Services, earlier: Run) -> float:
    """Of its budget, by it and the interrupted work that it resumed. Nothing if it ended. Blocks.

    Otherwise each crash would let the whole budget be spent again.
    """
    ids, since = set[str](), now()
    run: Run | None = earlier
    while run and run.id not in ids and run.budget_usd and run.budget_usd == earlier.budget_usd:
        job = services.store.jobs.find(run.job_id or "")
        if not (run.interrupted or (job and job.interrupted)):
            break
        ids |= {run.id, *(job.execution_ids if job else ())}
        since, run = (job or run).started_at, services.store.runs.find(run.follows or "")
    days = (day_key(since + timedelta(days=n)) for n in range((now() - since).days + 2))
    return services.limits.spending.spent_by(ids, days) if ids else 0
