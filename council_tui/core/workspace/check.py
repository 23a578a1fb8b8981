"""The check: the project's own test command, run by Council."""

import math
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from council_tui.core.domain.config import Config, Provisioning, Security
from council_tui.core.domain.errors import ConfigError, WorkspaceError
from council_tui.core.domain.results import Evidence
from council_tui.core.domain.runs import Run
from council_tui.core.domain.sandboxing import advice_on_check
from council_tui.core.domain.text import clean, clip
from council_tui.core.store.blocking import to_completion
from council_tui.core.store.files import read_object
from council_tui.core.workspace.drivers import NODE_MANAGERS
from council_tui.core.workspace.repository import Repository
from council_tui.core.workspace.sandbox.cell import Cell


@dataclass(frozen=True)
class Step:
    # A shell line, or an argv.
    command: str | Sequence[str]
    # The script in package.json without which it is not run.
    script: str | None = None

    def __str__(self) -> str:
        return self.command if isinstance(self.command, str) else shlex.join(self.command)


_NODE_STEPS = Step(("npm", "run", "typecheck"), "typecheck"), Step(("npm", "test"), "test")


@dataclass(frozen=True)
class Check:
    steps: Sequence[Step]
    security: Security
    network: bool = False
    # A shorter time limit for each step than the settings give.
    limit_ms: int | None = None

    @classmethod
    def of(cls, run: Run, config: Config) -> "Check | None":
        security, installed, network = config.security, run.provisioning, "network" in run.grants
        if command := run.check or security.workspace_provisioning.verify_command:
            return cls([Step(command)], security, network)
        if installed and installed.status == "ready" and installed.package_manager in NODE_MANAGERS:
            return cls(_NODE_STEPS, security, network)
        return None

    @property
    def settings(self) -> Provisioning:
        return self.security.workspace_provisioning

    def __str__(self) -> str:
        return " && ".join(map(str, self.steps))


def overall(steps: Sequence[Evidence]) -> Evidence:
    """The step that speaks for them all: a failure if there is one, else the last that ran."""
    return min(steps[::-1], key=lambda step: ("failed", "passed", "not-run").index(step.status))


async def run_check(
    repository: Repository, check: Check, root: Path, subfolder: str
) -> list[Evidence]:
    """In a cell of its own, so that nothing a writer left in its temporary folder counts."""
    async with repository.sandbox.cell(root, check.security.sandbox, network=check.network) as cell:
        folder = root / subfolder
        return [await _run_step(repository, step, check, folder, cell) for step in check.steps]


async def run_check_on_tree(
    repository: Repository, check: Check, tree: str, subfolder: str
) -> list[Evidence]:
    """On a throwaway copy of `tree`, provisioned as a writer's worktree is."""
    made: list[Path] = []

    def create() -> None:
        made.append(repository.worktrees.create(repository.git.commit_of(tree, "HEAD"), "check"))
        (made[0] / subfolder).mkdir(parents=True, exist_ok=True)

    try:
        await to_completion(create)
        installed = await repository.provisioner.provision(made[0], check.security)
        steps = await run_check(repository, check, made[0], subfolder)
    finally:
        if made:
            await to_completion(repository.worktrees.remove, made[0])
    if installed.status == "failed" and (worst := overall(steps)).status == "failed":
        worst.summary = f"{worst.summary} Before it: {installed.detail}"
    return steps


async def _run_step(
    repository: Repository, step: Step, check: Check, folder: Path, cell: Cell | None
) -> Evidence:
    command, launcher = clip(repository.git.guard.redact(str(step)), 1000), repository.launcher
    if step.script and _lacks_script(folder, step.script):
        summary = f'package.json has no "{step.script}" script.'
        return Evidence(status="not-run", command=command, summary=summary)
    variables = launcher.environment(scrubbed=check.settings.scrub_env)
    try:
        seconds = min(check.settings.timeout_ms, check.limit_ms or math.inf) / 1000
        ended = await launcher.run(step.command, folder, seconds, environment=variables, cell=cell)
    except WorkspaceError as error:
        return Evidence(status="failed", command=command, summary=str(error))
    how = ended.stopped or ("passed" if ended.exit_code == 0 else f"exited with {ended.exit_code}")
    denied = cell and ended.exit_code != 0 and advice_on_check(ended.output, online=check.network)
    return Evidence(
        status="passed" if ended.exit_code == 0 else "failed",
        command=command,
        summary=f"The check {how}. {denied or ''}".strip(),
        exit_code=ended.exit_code,
        output_tail=clean(ended.output).rstrip()[-1500:] or None,
        duration_ms=ended.duration_ms,
    )


def _lacks_script(folder: Path, name: str) -> bool:
    """In the nearest package.json, which npm would use. A broken one is left for npm to report."""
    manifests = (each / "package.json" for each in (folder, *folder.parents))
    manifest = next((path for path in manifests if path.exists()), None)
    with suppress(ConfigError):
        scripts = read_object(manifest).get("scripts") if manifest else None
        return not (isinstance(scripts, dict) and name in scripts)
    return False
