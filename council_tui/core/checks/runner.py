"""Running the check, and reading its outcome."""

import asyncio
import io
import math
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from council_tui.core.checks.cannot_run import obstacle_in
from council_tui.core.checks.choose_command import Check, Step
from council_tui.core.checks.counts import counts_in
from council_tui.core.domain.errors import ConfigError, WorkspaceError
from council_tui.core.domain.results import Evidence, Provisioned
from council_tui.core.domain.sandbox_grants import advice_on_check, withheld_things
from council_tui.core.domain.text import clean
from council_tui.core.store.files import read_object
from council_tui.core.store.shield import to_completion
from council_tui.core.workspace.commands.launcher import Finished
from council_tui.core.workspace.commands.resource_limits import file_limit_in
from council_tui.core.workspace.dependencies.catch_up import CatchUp
from council_tui.core.workspace.dependencies.freshness import outdate_builds
from council_tui.core.workspace.repository import Repository
from council_tui.core.workspace.worktrees import CHECK

# It is run again if the user has built in the checkout meanwhile, which an overlay shows.
_TRIES = 3
_MAX_READ_CHARACTERS = 4_000_000


def overall(steps: Sequence[Evidence]) -> Evidence:
    """The step that speaks for them all: the worst, and of those the last."""

    def badness(step: Evidence) -> int:
        return 2 if step.cannot_run else {"failed": 3, "passed": 1, "not-run": 0}[step.status]

    return max(steps[::-1], key=badness)


async def run_check(
    repository: Repository, check: Check, root: Path, catch_up: CatchUp | None = None
) -> list[Evidence]:
    """In a session of its own, so that nothing a writer left in its temporary folder counts."""
    launcher, worktree, subfolder = repository.launcher, repository.git.at(root), check.subfolder
    security, limits = check.security, check.security.command_limits
    passing = *security.pass_env, *check.grants.variables
    given = launcher.environment(scrubbed=check.settings.scrub_env, passing=passing)
    seconds = min(check.settings.timeout_ms, check.limit_ms or math.inf) / 1000

    async def run(command: str | Sequence[str], folder: str, more: Mapping[str, str]) -> Finished:
        # An install may have made an environment since the last command.
        variables = repository.toolchain(root, root / folder).variables(given) | dict(more)
        printed = io.StringIO()

        def keep(text: str) -> None:
            printed.write(text[: max(0, _MAX_READ_CHARACTERS - printed.tell())])

        try:
            ended = await launcher.run(
                command,
                root / folder,
                seconds,
                keep,
                environment=variables,
                session=session,
                limits=limits,
            )
        except WorkspaceError as error:
            return Finished(None, "", 0, start_failure=str(error))
        # Each suite's closing line counts, not only those near the ends.
        is_whole = printed.tell() < _MAX_READ_CHARACTERS
        return replace(ended, output=printed.getvalue()) if is_whole else ended

    async def run_step(step: Step) -> Evidence:
        command = step.as_shown(repository.git.guard)
        if step.script and _lacks_script(root / subfolder, step.script):
            summary = f'package.json has no "{step.script}" script.'
            return Evidence(status="not-run", command=command, summary=summary)
        for _ in range(_TRIES):
            ended = await run(step.command, subfolder, catch_up.variables if catch_up else {})
            if not await asyncio.to_thread(outdate_builds, repository.top, worktree):
                break
        evidence = await asyncio.to_thread(
            _evidence, command, ended, sandboxed=session is not None, online=check.network
        )
        if ended.exit_code and (full := file_limit_in(ended.exit_code, ended.output, limits)):
            evidence.summary = f"{evidence.summary} {full}"
        if session and ended.exit_code:
            wants = await asyncio.to_thread(repository.wanted_by, command, ended, session, given)
            _note_what_it_wants(evidence, wants)
        if catch_up:
            catch_up.qualify(evidence, ended.output)
        return evidence

    async with repository.sandbox.session(
        root, security, check.grants, command=str(check)
    ) as session:
        if catch_up:
            toolchain = repository.toolchain(root, root / subfolder)
            await catch_up.install_and_rebuild(
                lambda c, more: run(c.argv, c.folder, more), toolchain, given
            )
        return [await run_step(step) for step in check.steps]


async def run_check_on_tree(repository: Repository, check: Check, tree: str) -> list[Evidence]:
    """In a worktree made for it, so that it sees that tree and nothing that a writer has left."""
    async with _throwaway_worktree(repository, check, tree) as (root, installed, catch_up):
        is_installed = installed.status == "ready"
        await to_completion(catch_up.plan, tree, str(check), is_installed=is_installed)
        steps = await run_check(repository, check, root, catch_up)
        if await to_completion(catch_up.withhold_busy_overlays):
            steps = await run_check(repository, check, root, catch_up)
    if (worst := overall(steps)).cannot_run == "rebuild" and catch_up.has_failed_to_build:
        async with _throwaway_worktree(repository, check, "HEAD") as (root, _, control):
            await to_completion(control.plan_as, catch_up)
            await run_check(repository, replace(check, steps=()), root, control)
        if not control.has_failed_to_build:
            catch_up.blame_the_change(worst)
    if installed.status == "failed" and worst.status != "passed":
        worst.summary = f"{worst.summary} Before it: {installed.detail}"
    return steps


@asynccontextmanager
async def _throwaway_worktree(
    repository: Repository, check: Check, tree: str
) -> AsyncIterator[tuple[Path, Provisioned, CatchUp]]:
    made, subfolder = list[Path](), check.subfolder

    def create() -> None:
        made.append(repository.worktrees.create(repository.git.commit_of(tree, "HEAD"), CHECK))
        (made[0] / subfolder).mkdir(parents=True, exist_ok=True)

    try:
        await to_completion(create)
        installed = await repository.dependencies.prepare(made[0], check.security)
        yield made[0], installed, CatchUp(repository.git, made[0], subfolder, online=check.network)
    finally:
        if made:
            await to_completion(repository.worktrees.remove, made[0])


def _evidence(command: str, ended: Finished, *, sandboxed: bool, online: bool) -> Evidence:
    passed = ended.exit_code == 0
    how = ended.stopped or ("passed" if passed else f"exited with {ended.exit_code}")
    denied = sandboxed and not passed and advice_on_check(ended.output, online=online)
    evidence = Evidence(
        status="passed" if passed else "failed",
        command=command,
        summary=f"The check {how}. {denied or ''}".strip(),
        exit_code=ended.exit_code,
        output_tail=clean(ended.output).rstrip()[-1500:] or None,
        duration_ms=ended.duration_ms,
    )
    if counts := counts_in(ended.output):
        evidence.tests_run = counts.total
        evidence.failed_count, evidence.error_count = counts.failed, counts.errors
        evidence.skipped_count = counts.skipped
    if ended.start_failure:
        obstacle: str | None = f"{ended.start_failure.rstrip('.')}. Correct the check's command."
    else:
        obstacle = obstacle_in(
            command, ended.exit_code, ended.output, sandboxed=sandboxed, online=online
        )
    if obstacle:
        evidence.status, evidence.cannot_run = "not-run", "start"
        evidence.summary = f"The tests cannot run here. {obstacle}"
    return evidence


def _note_what_it_wants(evidence: Evidence, wants: list[str]) -> None:
    if not wants:
        return
    said = f"The sandbox withholds {withheld_things(wants)}, which it may need."
    evidence.wants = wants
    has_passes = (evidence.tests_run or 0) > (evidence.failed_count or 0) + (
        evidence.error_count or 0
    )
    if has_passes or evidence.failed_count:
        evidence.summary = f"{evidence.summary} {said}"
    else:
        evidence.status, evidence.cannot_run = "not-run", "start"
        evidence.summary = f"The tests cannot run here. {said}"


def _lacks_script(folder: Path, name: str) -> bool:
    """In the nearest package.json, which npm would use. A broken one is left for npm to report."""
    manifests = (each / "package.json" for each in (folder, *folder.parents))
    manifest = next((path for path in manifests if path.exists()), None)
    with suppress(ConfigError):
        scripts = read_object(manifest).get("scripts") if manifest else None
        return not (isinstance(scripts, dict) and name in scripts)
    return False
