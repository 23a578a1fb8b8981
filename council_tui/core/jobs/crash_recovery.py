"""Putting right what a killed process, a closed terminal or a full disk has left."""

import asyncio
from contextlib import suppress

from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.jobs import Job
from council_tui.core.domain.runs import Run
from council_tui.core.jobs.replies import Recovery
from council_tui.core.jobs.services import Services


async def recover(services: Services) -> Recovery:
    """What fails is noted, and tried again by the next call."""
    # Every command comes through here, and validating would first build the schema of a run.
    found = Recovery.model_construct(interrupted=[], notes=[])
    runs, jobs = services.store.runs, services.store.jobs
    try:
        found.notes += await services.changes.recover() if services.may_have_merged else []
    except (CouncilError, OSError) as error:
        found.notes.append(f"An interrupted merge is not yet put right. {error}")
    # Jobs are read first: one that has ended has no run that is yet to end.
    ended = [j for j in await asyncio.to_thread(jobs.readable, jobs.open_ids()) if not j.live]
    for run in await asyncio.to_thread(runs.readable, runs.open_ids()):
        try:
            run = await services.changes.sync(run.id) if run.needs_rescue and not run.live else run
        except (CouncilError, OSError) as error:
            kept = f" Its files are in {run.worktree}." if run.worktree else ""
            found.notes.append(f"{run.id} was interrupted, and is not saved yet. {error}{kept}")
            ended = [job for job in ended if job.id != run.job_id]
            continue
        if not run.live and runs.close(run.id) and run.interrupted and not run.job_id:
            found.interrupted.append(run)
    for job in ended:
        lead = await asyncio.to_thread(_lead, services, job) if job.interrupted else None
        if lead and lead.change:
            with suppress(CouncilError, OSError):
                await services.changes.free_unneeded_worktree(lead.id)
        if jobs.close(job.id) and job.interrupted:
            found.interrupted += [lead] if lead else []
            found.notes += [] if lead else [f"“{job.title}” was interrupted before any expert sat."]
    found.interrupted = [run for run in found.interrupted if not run.followed_by]
    return found


def _lead(services: Services, job: Job) -> Run | None:
    """The execution to pick the job up from."""
    team = [run for run in services.records.thread_of(job, to_resume=True) if run.job_id == job.id]
    return team[-1] if team else None
