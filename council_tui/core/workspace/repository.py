"""The user's repository, and the tools that work on it."""

import asyncio
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from council_tui.core.domain.config import Config
from council_tui.core.domain.errors import WorkspaceError
from council_tui.core.domain.keys import KeyGuard
from council_tui.core.domain.results import Evidence
from council_tui.core.domain.text import clean, clip
from council_tui.core.store.paths import Paths
from council_tui.core.workspace.blocking import to_completion
from council_tui.core.workspace.checkout import Checkout, inspect_checkout
from council_tui.core.workspace.git import Git
from council_tui.core.workspace.processes import Launcher
from council_tui.core.workspace.worktrees import Worktrees


@dataclass(frozen=True)
class CheckCommand:
    """The project's own test command: a shell line, or the configured argv."""

    command: str | Sequence[str]
    timeout: float

    @classmethod
    def resolve(cls, given: str | None, config: Config) -> "CheckCommand | None":
        settings = config.security.workspace_provisioning
        command = given or settings.verify_command
        return cls(command, settings.timeout_ms / 1000) if command else None

    def __str__(self) -> str:
        return self.command if isinstance(self.command, str) else shlex.join(self.command)


class Repository:
    def __init__(self, paths: Paths, environ: Mapping[str, str], guard: KeyGuard) -> None:
        self.top = paths.top
        self.git = Git(paths.top, guard)
        self.worktrees = Worktrees(self.git, paths)
        self.launcher = Launcher(environ, guard)

    async def checkout(self) -> Checkout:
        return await asyncio.to_thread(inspect_checkout, self.git)

    async def check(self, check: CheckCommand, folder: Path) -> Evidence:
        command = clip(self.git.guard.redact(str(check)), 1000)
        try:
            ended = await self.launcher.run(check.command, folder, check.timeout)
        except WorkspaceError as error:
            return Evidence(status="failed", command=command, summary=str(error))
        how = ended.stopped or (
            "passed" if ended.exit_code == 0 else f"exited with {ended.exit_code}"
        )
        return Evidence(
            status="passed" if ended.exit_code == 0 else "failed",
            command=command,
            summary=f"The check {how}.",
            exit_code=ended.exit_code,
            output_tail=clean(ended.output).rstrip()[-1500:] or None,
            duration_ms=ended.duration_ms,
        )

    async def check_tree(self, check: CheckCommand, tree: str, subfolder: Path) -> Evidence:
        """Run the check on a throwaway copy of `tree`."""
        made: list[Path] = []

        def create() -> None:
            made.append(self.worktrees.create(self.git.commit_of(tree, "HEAD"), "check"))
            (made[0] / subfolder).mkdir(parents=True, exist_ok=True)

        try:
            await to_completion(create)
            return await self.check(check, made[0] / subfolder)
        finally:
            if made:
                await to_completion(self.worktrees.remove, made[0])
