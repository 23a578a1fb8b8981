"""`verify`: running a command in a run's kept worktree, or in a workspace."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from council_tui.core.changes.records import is_worktree
from council_tui.core.domain.errors import CouncilError, NotFoundError
from council_tui.core.domain.requests import VerifyRequest
from council_tui.core.domain.sandbox_grants import Grants
from council_tui.core.domain.text import clean
from council_tui.core.jobs.replies import VerifyReply
from council_tui.core.jobs.services import ServiceCache
from council_tui.core.store.shield import to_completion
from council_tui.core.workspace.command_variables import Toolchain
from council_tui.core.workspace.dependencies.freshness import outdate_builds
from council_tui.core.workspace.git.byproducts import set_aside
from council_tui.core.workspace.placement import folder_obstacle, real_folder
from council_tui.core.workspace.sandbox.session import SandboxSession


async def verify(service_cache: ServiceCache, request: VerifyRequest) -> VerifyReply:
    launcher, seconds = service_cache.home.repository.launcher, request.timeout_ms / 1000
    try:
        security = service_cache.home.store.config.load().security
        async with _place_for(service_cache, request) as (folder, session, toolchain):
            given = launcher.environment(scrubbed=True, passing=security.pass_env)
            variables, limits = toolchain.variables(given), security.command_limits
            ended = await launcher.run(
                request.command,
                folder,
                seconds,
                environment=variables,
                session=session,
                limits=limits,
            )
    except CouncilError as error:
        return VerifyReply(message=service_cache.home.repository.git.guard.redact(str(error)))
    return VerifyReply(
        exit_code=ended.exit_code,
        output_tail=clean(ended.output).rstrip()[-2000:] or None,
        duration_ms=ended.duration_ms,
        message=ended.stopped and f"The command {ended.stopped}.",
    )


@asynccontextmanager
async def _place_for(
    service_cache: ServiceCache, request: VerifyRequest
) -> AsyncIterator[tuple[Path, SandboxSession | None, Toolchain]]:
    services = service_cache.holding(request.execution_id or "")
    store = service_cache.home.store
    security = store.config.load().security
    if run := services.store.runs.find(request.execution_id or ""):
        run = await services.changes.sync(run.id)
    if run and run.change and run.worktree and is_worktree(run.worktree):
        root, repository = Path(run.worktree), services.repository
        grants, check = Grants.named(run.grants), str(services.checks.current_if_known(run) or "")
        folder, git = root / run.subfolder, repository.git.at(root)
        try:
            async with repository.sandbox.session(root, security, grants, command=check) as session:
                await to_completion(outdate_builds, repository.top, git)
                yield folder, session, repository.toolchain(root, folder)
        finally:
            await to_completion(set_aside, git, run.change.snapshot, new_only=True)
        return
    if not request.workspace:
        raise NotFoundError("Name an execution that still has its worktree, or a workspace.")
    folder = real_folder(store.paths, request.workspace)
    if barred := folder_obstacle(security, store.paths, folder):
        raise CouncilError(barred)
    there = service_cache.at(store.paths.moved_to(folder)).repository
    async with there.sandbox.session(there.top, security) as session:
        yield folder, session, there.toolchain(there.top, folder)
