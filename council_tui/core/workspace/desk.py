"""A writer's own worktree, from its making to the snapshot that outlives it."""

import asyncio
from pathlib import Path

from council_tui.core.domain.results import Evidence
from council_tui.core.domain.runs import Run
from council_tui.core.domain.text import encodable
from council_tui.core.workspace.blocking import to_completion
from council_tui.core.workspace.checkout import uncommitted_paths
from council_tui.core.workspace.repository import CheckCommand, Repository
from council_tui.core.workspace.snapshots import capture, record_change


class Desk:
    """Keeps `run.worktree` and `run.change` up to date."""

    def __init__(self, repository: Repository, run: Run) -> None:
        assert run.origin
        self._repository, self._run, self._origin = repository, run, run.origin
        self._git = repository.git
        # The tree as it was before the check, whose leavings are not the expert's work.
        self._before_check: str | None = None

    @property
    def _path(self) -> Path:
        return Path(self._run.worktree or "")

    async def prepare(self) -> Path:
        await to_completion(self._create)
        return self._path

    async def files_so_far(self) -> list[str]:
        paths = await asyncio.to_thread(uncommitted_paths, self._git.at(self._path))
        return [encodable(path) for path in paths]

    async def check(self, check: CheckCommand) -> Evidence:
        self._before_check = await to_completion(self._snapshot)
        evidence = await self._repository.check(check, self._path / self._run.subfolder)
        if change := self._run.change:
            change.check, change.checked_snapshot = evidence, change.snapshot
        return evidence

    async def put_away(self) -> None:
        """Snapshot the work. A worktree that holds none is removed."""
        if self._run.worktree:
            await to_completion(self._put_away)

    def _create(self) -> None:
        self._run.worktree = str(
            self._repository.worktrees.create(self._origin.start, self._run.id)
        )
        # The user's folder may hold nothing that is committed.
        (self._path / self._run.subfolder).mkdir(parents=True, exist_ok=True)

    def _snapshot(self) -> str:
        run = self._run
        captured = capture(self._git.at(self._path), self._origin.start)
        run.change = record_change(self._git, run.id, self._origin, captured, run.change)
        return captured.tree

    def _put_away(self) -> None:
        run = self._run
        if self._before_check is None:
            self._snapshot()
        elif run.change and not run.change.incomplete:
            self._repository.worktrees.restore(self._path, self._before_check)
        if run.change is None:
            self._repository.worktrees.remove(self._path)
            run.worktree = None
