"""A job from its plan to its result."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from council_tui.core.changes.ranking import colleagues_of, is_clean, ranked
from council_tui.core.checks.baseline import Baseline
from council_tui.core.checks.check import Check
from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.record import new_id, now
from council_tui.core.domain.requests import JobRequest
from council_tui.core.domain.results import Outcome
from council_tui.core.domain.roles import ROLES, RoleId
from council_tui.core.domain.runs import Job, JobResult, Run, Seat
from council_tui.core.jobs.contests import hold_contest
from council_tui.core.jobs.dispatch import Handle
from council_tui.core.jobs.hand_off import hand_off
from council_tui.core.jobs.job_runner import Crew, results_of
from council_tui.core.jobs.services import Workplace
from council_tui.core.workspace.placement import trespass


async def start_job(here: Workplace, request: JobRequest) -> Handle[JobResult]:
    await here.dispatcher.warm_up()
    bench, paths = await here.staffing.bench(), here.store.paths
    plan = here.staffing.plan(request, bench, may_wait=True)
    if obstacle := trespass(bench.config.security, paths, paths.cwd) or plan.obstacle:
        raise CouncilError(obstacle)
    job = Job(
        id=new_id("job"),
        host=here.dispatcher.host,
        task=plan.task,
        check=here.dispatcher.check_for(request.check, paths.subfolder),
        task_class=plan.task_class,
        budget_usd=request.budget_usd,
        contest=request.contest,
        warnings=list(plan.warnings),
        seats=[
            Seat(role=seat.role, model=seat.model, reasoning_level=seat.reasoning_level)
            for seat in plan.experts
        ],
    )
    crew = Crew(here, bench.checkout, request, job)
    return here.dispatcher.adopt(crew.owned, _carry_out(here, crew))


async def _carry_out(here: Workplace, crew: Crew) -> JobResult:
    job = crew.job
    status: Outcome = "aborted"
    try:
        async with _checking_the_base(here, crew):
            writer = await (hold_contest(crew) if job.contest else hand_off(crew, job.seats))
        job.change = writer.id if writer and writer.change else None
        status = _status(crew, writer)
    except CouncilError as error:
        status = "failed"
        job.warnings.append(str(error))
    finally:
        job.status, job.finished_at, job.interrupted = status, now(), crew.is_interrupted or None
        try:
            await crew.owned.finish()
        except OSError as error:
            job.warnings.append(f"This result was not saved: {error}")
    for run in (run for run in crew.runs if run.change):
        with suppress(CouncilError):
            await here.changes.tidy(run.id)
    charges = [run.charge for run in crew.runs if run.usage.tokens]
    known = [charge for charge in charges if charge is not None]
    return JobResult(
        id=job.id,
        status=status,
        executions=results_of(crew.runs),
        change=job.change,
        candidates=ranked(crew.runs) if job.contest else None,
        cost_usd=round(sum(known), 8) if known and known == charges else None,
        warnings=job.warnings or None,
    )


@asynccontextmanager
async def _checking_the_base(here: Workplace, crew: Crew) -> AsyncIterator[None]:
    """From the job's start, so that the user hears at once if the tests cannot run."""
    job, early = crew.job, list[str]()

    async def check_base(role: RoleId) -> None:
        with suppress(CouncilError, OSError):
            if check := Check.before_work(job.check, here.store.config.load(), role):
                base, folder = (await crew.origin()).base, here.store.paths.subfolder
                found = await Baseline(here.repository, check, base, folder).result()
                if found and found.cannot_run and found.summary:
                    early.append(found.summary)
                    job.warnings.append(found.summary)
                    crew.owned.save()

    role = next((seat.role for seat in job.seats if ROLES[seat.role].writes), None)
    task = asyncio.create_task(check_base(role)) if role else None
    try:
        yield
    finally:
        if task:
            task.cancel()
            await asyncio.wait([task])
        # A writer's own check knows better: its change may have let the tests run.
        if checked := [r for r in results_of(crew.runs) if r.execution_metadata.verification]:
            others = [each for each in job.warnings if each not in early]
            job.warnings[:] = [*others, *filter(None, [checked[-1].check_obstacle])]


def _status(crew: Crew, writer: Run | None) -> Outcome:
    """A racer that is aborted only drops out, so of the rivals only the best one counts."""
    warnings = crew.job.warnings
    team = [writer, *colleagues_of(writer, crew.runs)] if writer else crew.runs
    counted = team if crew.job.contest == "race" else crew.runs
    if crew.is_interrupted:
        return "failed"
    if not team or crew.is_called_off or any(run.status == "aborted" for run in counted):
        return "aborted"
    if crew.is_out_of_money:
        warnings.append("The job stopped at its budget. Its work so far is kept.")
        return "partial"
    results = results_of(team)
    if results[0].status != "success":
        return results[0].status
    if writer and writer.origin and not writer.change:
        warnings.append("The writer reported success but changed no files.")
    judges = [result for result in results if ROLES[result.role].judges]
    rejecting = (ROLES[each.role].short for each in judges if each.verdict == "reject")
    warnings += [f"The {role} rejected the change." for role in rejecting]
    objects = any(each.verdict == "reject" or each.status != "success" for each in judges)
    is_flagged = bool(writer and writer.change and writer.change.flags)
    if is_flagged and crew.job.contest == "race":
        warnings.append("The best attempt changes tests, or code that git runs. Read it first.")
    # A contest chooses for the user, so it does not call a flagged change a success.
    objects |= is_flagged and crew.job.contest == "race"
    objects |= crew.job.contest == "ladder" and not (writer and is_clean(writer))
    return "partial" if objects else "success"
