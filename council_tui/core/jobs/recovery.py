"""Putting right what a killed process, a closed terminal or a full disk has left."""

import asyncio

from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.status import Recovery
from council_tui.core.jobs.workplace import Workplace


async def recover(here: Workplace) -> Recovery:
    """What fails is noted, and tried again by the next call."""
    found, runs, jobs = Recovery(interrupted=[], notes=[]), here.store.runs, here.store.jobs
    try:
        found.notes += filter(None, [await here.changes.settle()])
    except (CouncilError, OSError) as error:
        found.notes.append(f"An interrupted merge is not yet put right. {error}")
    for job in await asyncio.to_thread(jobs.readable, jobs.open_ids()):
        if not job.live:
            jobs.close(job.id)
    for run in await asyncio.to_thread(runs.readable, runs.open_ids()):
        if run.live:
            continue
        try:
            if run.needs_rescue:
                run = await here.changes.sync(run.id)
        except (CouncilError, OSError) as error:
            kept = f" Its files are in {run.worktree}." if run.worktree else ""
            found.notes.append(f"{run.id} was interrupted, and is not saved yet. {error}{kept}")
            continue
        if runs.close(run.id) and run.interrupted and not run.followed_by:
            found.interrupted.append(run)
    return found
