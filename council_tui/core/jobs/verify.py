"""Running a command in a kept worktree, and removing one."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from council_tui.core.changes.records import Keeper, is_worktree
from council_tui.core.domain.errors import CouncilError, NotFoundError
from council_tui.core.domain.requests import VerifyRequest
from council_tui.core.domain.runs import Run
from council_tui.core.domain.sandbox import Grants
from council_tui.core.domain.text import clean
from council_tui.core.jobs.services import Workplace, Workplaces
from council_tui.core.jobs.status import CleanupReply, VerifyReply
from council_tui.core.store.shield import to_completion
from council_tui.core.workspace.dependencies.freshness import outdate_builds
from council_tui.core.workspace.git.byproducts import set_aside
from council_tui.core.workspace.placement import real_folder, trespass
from council_tui.core.workspace.sandbox.session import Cell
from council_tui.core.workspace.toolchain import Toolchain

_ENDS_WITHIN_SECONDS = 25


async def verify(workplaces: Workplaces, request: VerifyRequest) -> VerifyReply:
    launcher, seconds = workplaces.home.repository.launcher, request.timeout_ms / 1000
    try:
        security = workplaces.home.store.config.load().security
        async with _place_for(workplaces, request) as (folder, cell, toolchain):
            given = launcher.environment(scrubbed=True, passing=security.pass_env)
            variables, limits = toolchain.variables(given), security.command_limits
            ended = await launcher.run(
                request.command, folder, seconds, environment=variables, cell=cell, limits=limits
            )
    except CouncilError as error:
        return VerifyReply(message=workplaces.home.repository.git.guard.redact(str(error)))
    return VerifyReply(
        exit_code=ended.exit_code,
        output_tail=clean(ended.output).rstrip()[-2000:] or None,
        duration_ms=ended.duration_ms,
        message=ended.stopped and f"The command {ended.stopped}.",
    )


@asynccontextmanager
async def _place_for(
    workplaces: Workplaces, request: VerifyRequest
) -> AsyncIterator[tuple[Path, Cell | None, Toolchain]]:
    here = workplaces.holding(request.execution_id or "")
    store = workplaces.home.store
    security = store.config.load().security
    if run := here.store.runs.find(request.execution_id or ""):
        run = await here.changes.sync(run.id)
    if run and run.change and run.worktree and is_worktree(run.worktree):
        try:
            root, grants, repository = Path(run.worktree), Grants.named(run.grants), here.repository
            async with repository.sandbox.cell(
                root, security, grants, command=run.check or ""
            ) as cell:
                await to_completion(outdate_builds, repository.top, repository.git.at(root))
                yield root / run.subfolder, cell, repository.toolchain(root, root / run.subfolder)
        finally:
            git = here.repository.git.at(Path(run.worktree))
            await to_completion(set_aside, git, run.change.snapshot, new_only=True)
        return
    if not request.workspace:
        raise NotFoundError("Name an execution that still has its worktree, or a workspace.")
    folder = real_folder(store.paths, request.workspace)
    if barred := trespass(security, store.paths, folder):
        raise CouncilError(barred)
    there = workplaces.at(store.paths.moved_to(folder)).repository
    async with there.sandbox.cell(there.top, security) as cell:
        yield folder, cell, there.toolchain(there.top, folder)


async def clean_up(here: Workplace, id: str) -> CleanupReply:
    """The change outlives its worktree, and can still be shown and merged."""
    if (run := here.store.runs.find(id)) is None:
        is_history = here.store.state.lists(id)
        return CleanupReply(execution_id=id, status="not-required" if is_history else "not-found")
    held = run.worktree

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
        if not (run.live or run.isolated):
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
