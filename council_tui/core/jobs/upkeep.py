"""Running a command in a kept worktree, and removing one."""

import asyncio
import time
from pathlib import Path

from council_tui.core.domain.errors import CouncilError, NotFoundError
from council_tui.core.domain.requests import VerifyRequest
from council_tui.core.domain.runs import Run
from council_tui.core.domain.status import CleanupReply, VerifyReply
from council_tui.core.domain.text import clean
from council_tui.core.jobs.workplace import Workplace, Workplaces
from council_tui.core.store.paths import expand_home
from council_tui.core.workspace.blocking import to_completion
from council_tui.core.workspace.keeping import Keeper, is_worktree
from council_tui.core.workspace.placement import trespass

_ENDS_WITHIN_SECONDS = 25


async def verify(workplaces: Workplaces, request: VerifyRequest) -> VerifyReply:
    launcher = workplaces.home.repository.launcher
    try:
        ended = await launcher.run(
            request.command,
            _folder_for(workplaces, request),
            request.timeout_ms / 1000,
            environment=launcher.environment(scrubbed=True),
        )
    except CouncilError as error:
        return VerifyReply(message=workplaces.home.repository.git.guard.redact(str(error)))
    return VerifyReply(
        exit_code=ended.exit_code,
        output_tail=clean(ended.output).rstrip()[-2000:] or None,
        duration_ms=ended.duration_ms,
        message=ended.stopped and f"The command {ended.stopped}.",
    )


def _folder_for(workplaces: Workplaces, request: VerifyRequest) -> Path:
    if id := request.execution_id:
        run = workplaces.holding(id).store.runs.find(id)
        if run and run.live:
            raise CouncilError(f"{id} is still running. Wait for it to end, or abort it.")
        if run and run.worktree and is_worktree(run.worktree):
            return Path(run.worktree, run.subfolder)
    if not request.workspace:
        raise NotFoundError("Name an execution that still has its worktree, or a workspace.")
    store = workplaces.home.store
    folder = (store.paths.cwd / expand_home(request.workspace)).resolve()
    if barred := trespass(store.config.load().security, store.paths, folder):
        raise CouncilError(barred)
    return folder


async def clean_up(here: Workplace, id: str) -> CleanupReply:
    """The change outlives its worktree, and can still be shown and merged."""
    if (run := here.store.runs.find(id)) is None:
        return CleanupReply(execution_id=id, status="not-found")
    held, removed = run.worktree, []

    def free(run: Run) -> None:
        keeper.free_worktree(run)
        if run.worktree:
            why = run.change and run.change.incomplete
            raise CouncilError(why or "Its job is still at work there, or git could not save it.")

    keeper, deadline = Keeper(here.store, here.repository), time.monotonic() + _ENDS_WITHIN_SECONDS
    try:
        if run.live:
            here.store.runs.inbox(id).abort("Its workspace was cleaned up.")
        while run.live and time.monotonic() < deadline:
            await asyncio.sleep(0.05)
            run = here.store.runs.get(id)
        if not run.live and (run.origin is None or run.in_place):
            return CleanupReply(execution_id=id, status="not-required")
        removed = list(filter(None, [held or run.worktree]))
        await to_completion(keeper.amend, id, free)
    except CouncilError as error:
        return CleanupReply(execution_id=id, status="failed", workspace=held, message=str(error))
    return CleanupReply(
        execution_id=id,
        status="cleaned",
        workspace=next(iter(removed), None),
        workspaces=removed,
        removed_count=len(removed),
    )
