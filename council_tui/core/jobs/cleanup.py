"""`cleanup`: removing a run's worktree, after stopping the run if need be."""

import asyncio
import time

from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.runs import Run
from council_tui.core.jobs.replies import CleanupReply
from council_tui.core.jobs.services import Services
from council_tui.core.store.shield import to_completion

_ENDS_WITHIN_SECONDS = 25


async def clean_up(services: Services, id: str) -> CleanupReply:
    """The change outlives its worktree, and can still be shown and merged."""
    if (run := services.store.runs.find(id)) is None:
        is_history = services.state.lists(id)
        return CleanupReply(execution_id=id, status="not-required" if is_history else "not-found")
    held = run.worktree

    def free(run: Run) -> None:
        records.free_worktree(run)
        if run.worktree:
            why = run.change and run.change.incomplete
            raise CouncilError(why or "Its job is still at work there, or git could not save it.")

    records, deadline = services.records, time.monotonic() + _ENDS_WITHIN_SECONDS
    try:
        if run.live:
            services.store.runs.inbox(id).abort("Its workspace was cleaned up.")
        while run.live and time.monotonic() < deadline:
            await asyncio.sleep(0.05)
            run = services.store.runs.get(id)
        if not (run.live or run.isolated):
            return CleanupReply(execution_id=id, status="not-required")
        removed = list(filter(None, [held or run.worktree]))
        await to_completion(records.amend, id, free)
    except CouncilError as error:
        return CleanupReply(execution_id=id, status="failed", workspace=held, message=str(error))
    return CleanupReply(
        execution_id=id,
        status="cleaned",
        workspace=next(iter(removed), None),
        workspaces=removed,
        removed_count=len(removed),
    )
