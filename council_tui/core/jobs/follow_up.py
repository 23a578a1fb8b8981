"""A follow-up: the user's next round in a thread.

In a job's thread it is a job again. Its change is repaired like the first, and the seats that
have yet to do their work take their turns, which is how an interrupted job resumes.
"""

import asyncio
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from council_tui.core.changes.ranking import colleagues_of
from council_tui.core.checks.checks import assign_check
from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.record import new_id, now
from council_tui.core.domain.requests import FollowUp, JobOptions
from council_tui.core.domain.results import Result
from council_tui.core.domain.roles import ROLES
from council_tui.core.domain.runs import UNASSIGNED, Job, Run, Seat
from council_tui.core.domain.threads import Threads
from council_tui.core.experts.context import Handover
from council_tui.core.jobs.earlier_work import evidence_for
from council_tui.core.jobs.hand_off import lineup_of
from council_tui.core.jobs.job import carry_out
from council_tui.core.jobs.job_runner import JobRunner, JobSetting, asks_about
from council_tui.core.jobs.launch import Refusal, launch
from council_tui.core.jobs.live_work import Handle
from council_tui.core.jobs.next_round import continuing
from council_tui.core.jobs.outcome import last_word_of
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
    store, guard = services.store, services.repository.git.guard
    await services.warm_up()
    snapshot = await services.snapshots.read()
    latest = await asyncio.to_thread(services.records.latest_round, earlier_id)
    earlier = await services.changes.sync(latest.id)
    folder, change = store.paths.top / earlier.subfolder, earlier.change
    if barred := folder_obstacle(snapshot.config.security, store.paths, folder, exists=False):
        raise CouncilError(barred)
    if not (request.text or (change and change.fate != "merged" and earlier.origin)):
        raise CouncilError(f"{earlier.id} has no open change to resolve. Give instructions.")
    history = await asyncio.to_thread(Threads(store.runs.find, store.jobs.find).history_of, earlier)
    jobs = await asyncio.to_thread(store.jobs.readable, [r.job_id for r in history if r.job_id])
    options = jobs[-1].options if jobs else JobOptions()
    options = options.model_copy(update={"timeout_ms": request.timeout_ms or earlier.timeout_ms})
    options.repairs = options.repairs if request.repairs is None else request.repairs
    limit = request.budget_usd or earlier.budget_usd
    spent = 0 if request.budget_usd else await asyncio.to_thread(_spent_before, services, earlier)
    judged = store.runs.find(earlier.judged or "")
    judged = judged if judged and judged.change and judged.change.fate == "ready" else None
    root = await services.changes.worktree(judged.id) if judged else None
    judged = judged and await services.changes.sync(judged.id)
    spec = RunSpec(
        earlier.role,
        earlier.task,
        options.timeout_ms,
        SharedBudget(limit, spent=spent),
        earlier.task_description,
        classify_task(earlier.task, snapshot.config.routing.task_classification),
        earlier.reasoning_level,
        services.checks.current(earlier),
        folder,
        sent_from=earlier.sent_from if services is home else str(home.store.paths.top),
        handover=Handover(await evidence_for(services.repository.git, judged) if judged else ""),
        judged=judged.id if judged else None,
        root=root,
        instructions=guard.redact(request.text) or "Resolve the conflicts.",
        is_question=bool(earlier.is_question),
        is_pinned=bool(request.model or earlier.pinned),
    )
    terms, composition = options.request(earlier.task, limit), None
    # If its composition has been deleted, no other model is known to be allowed.
    with suppress(CouncilError):
        composition = home.staffing.composition_for(terms)
        spec = replace(spec, substitutes=snapshot.seat_criteria(spec.role, terms, composition))
    last_job = next((job for job in jobs if job.id == earlier.job_id), None)
    seats = _seats_left(last_job, earlier, history) if last_job and spec.substitutes else []
    if seats or (options.repairs and ROLES[spec.role].writes):
        job = _job_for(services, spec, earlier, options, seats)
        job.contest = last_job.contest if last_job and not ROLES[spec.role].writes else None
        spec = replace(spec, job=job, asks_about=asks_about(job, spec.role))
    spec = await continuing(services, spec, earlier, resolve_conflicts=request.resolve_conflicts)
    pin = request.model or (None if earlier.model == UNASSIGNED else earlier.model)
    criteria = snapshot.criteria(spec.role, None, pin, limit)
    launched = await launch(
        services, spec, snapshot.without_markers() if pin else snapshot, criteria
    )
    if isinstance(launched, Refusal):
        raise CouncilError(launched.reason)
    handle = launched.handle
    if job_again := spec.job:
        job_again.seats[0].model = launched.run.model
        job_again.seats[0].execution_id = launched.run.id
        setting = JobSetting(
            terms, composition, snapshot.checkout, spec.budget, history, earlier.subfolder
        )
        runner = JobRunner(services, setting, job_again, launched)

        async def last_word() -> Result:
            return last_word_of(await carry_out(services, runner))

        handle = replace(services.live.adopt(runner.owned, last_word()), id=launched.run.id)
    await services.changes.mark_followed_up(earlier.id, launched.run.id)
    return handle


def _seats_left(job: Job, earlier: Run, history: list[Run]) -> list[Seat]:
    """Those of its job that have more to do, once `earlier` has gone on."""
    team = [run for run in history if run.job_id == job.id]
    before, writers, judges = lineup_of(job.seats)
    content = {
        run.role
        for run in colleagues_of(earlier, team)
        if run.result and run.status == "success" and run.result.verdict != "reject"
    }
    if ROLES[earlier.role].writes:
        # A judge has had a seat for each change that it saw, and a writer for each round.
        after = [seat for seat in job.seats[len(before) :] if not ROLES[seat.role].writes]
        left = list({seat.role: seat for seat in after if seat.role not in content}.values())
    elif writers and not any(seat.execution_id for seat in writers):
        done = content - {run.role for run in team if run.go_ahead is False}
        left = [seat for seat in before if seat.role not in {earlier.role, *done}]
        left += [*writers, *judges]
    else:
        left = []
    return [Seat(role=seat.role, model=seat.model) for seat in left]


def _job_for(
    services: Services, spec: RunSpec, earlier: Run, options: JobOptions, seats: list[Seat]
) -> Job:
    job = Job(
        id=new_id("job"),
        host=services.session.host,
        detached=services.session.is_detached or None,
        task=spec.task,
        task_class=spec.task_class,
        budget_usd=spec.budget.limit,
        options=options,
        follows=earlier.id,
        seats=[Seat(role=spec.role, model=earlier.model), *seats],
    )
    assign_check(job, spec.check)
    return job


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
