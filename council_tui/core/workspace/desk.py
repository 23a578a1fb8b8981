"""A writer's own worktree, from its making to the snapshot that outlives it."""

import asyncio
from pathlib import Path

from council_tui.core.domain.results import Evidence
from council_tui.core.domain.runs import Run
from council_tui.core.workspace.blocking import to_completion
from council_tui.core.workspace.checkout import paths_changed_since
from council_tui.core.workspace.repository import CheckCommand, Repository
from council_tui.core.workspace.snapshots import save_work


class Desk:
    """Keeps `run.worktree` and `run.change` up to date."""

    def __init__(self, repository: Repository, run: Run) -> None:
        assert run.origin
        self._repository, self._run, self._origin = repository, run, run.origin
        self._git = repository.git
        # What the check leaves behind is not the expert's work, so no snapshot follows it.
        self._checked = False

    @property
    def _path(self) -> Path:
        return Path(self._run.worktree or "")

    async def prepare(self) -> Path:
        await to_completion(self._create)
        return self._path

    async def files_so_far(self) -> list[str]:
        git = self._git.at(self._path)
        return await asyncio.to_thread(paths_changed_since, git, self._origin.base)

    async def check(self, check: CheckCommand) -> Evidence:
        await to_completion(save_work, self._git, self._run, self._origin)
        self._checked = True
        evidence = await self._repository.check(check, self._path / self._run.subfolder)
        if change := self._run.change:
            change.check, change.checked_snapshot = evidence, change.snapshot
        return evidence

    async def put_away(self) -> None:
        """Snapshot the work. A worktree that holds none is removed."""
        await to_completion(self._put_away)

    def _create(self) -> None:
        self._run.worktree = str(
            self._repository.worktrees.create(self._origin.start, self._run.id)
        )
        # The user's folder may hold nothing that is committed.
        (self._path / self._run.subfolder).mkdir(parents=True, exist_ok=True)

    def _put_away(self) -> None:
        run = self._run
        if not self._checked:
            save_work(self._git, run, self._origin)
        elif run.change and not run.change.incomplete:
            self._repository.worktrees.restore(self._path, run.change.snapshot)
        if run.worktree and run.change is None:
            self._repository.worktrees.remove(self._path)
            run.worktree = None
