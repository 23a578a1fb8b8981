"""Where a writer works, from its preparation to the snapshot that outlives it."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from council_tui.core.domain.borrowing import Borrowed
from council_tui.core.domain.changes import Merge
from council_tui.core.domain.config import Security
from council_tui.core.domain.errors import WorkspaceError
from council_tui.core.domain.record import now
from council_tui.core.domain.results import Evidence, Provisioned
from council_tui.core.domain.runs import Run
from council_tui.core.domain.text import listing
from council_tui.core.store.blocking import to_completion
from council_tui.core.store.slots import Slot
from council_tui.core.workspace.byproducts import set_aside
from council_tui.core.workspace.check import Check, overall, run_check, run_check_on_tree
from council_tui.core.workspace.checkout import paths_changed_since
from council_tui.core.workspace.dependencies.dependencies import edited_since_borrowed
from council_tui.core.workspace.dependencies.manifests import new_dependencies
from council_tui.core.workspace.origins import fresh_origin
from council_tui.core.workspace.oversized import TOO_LARGE, oversized_work
from council_tui.core.workspace.provisioning import risks_of
from council_tui.core.workspace.repository import Repository
from council_tui.core.workspace.retention import Reclaimed, Retention
from council_tui.core.workspace.snapshots import Capture, capture, record_change, save_work


class Desk:
    """Keeps `run.change` up to date."""

    def __init__(self, repository: Repository, run: Run) -> None:
        self._repository, self._run, self._git = repository, run, repository.git
        self._path = repository.top
        self.reclaimed = Reclaimed()
        # Uncommitted files in the checkout that no snapshot of it holds.
        self._oversized: list[str] = []

    @property
    def risks(self) -> list[str]:
        raise NotImplementedError

    async def prepare(self, security: Security, publish: Callable[[], None]) -> Path:
        """`publish` is called when the run has news for other processes."""
        raise NotImplementedError

    async def files_so_far(self) -> list[str]:
        if (origin := self._run.origin) is None:
            return []
        git = self._git.at(self._path)
        return await asyncio.to_thread(paths_changed_since, git, origin.base)

    async def seal(self) -> None:
        """Take the last snapshot, ahead of the check."""
        await to_completion(self._snapshot)

    async def check(self, check: Check) -> list[Evidence]:
        steps = await self._check(check)
        if change := self._run.change:
            change.check, change.checked_snapshot = overall(steps), change.snapshot
        return steps

    async def new_dependencies(self) -> list[str]:
        """The manifests and lock files whose edits the check would have to install."""
        return []

    async def put_away(self) -> None:
        await to_completion(self._put_away)

    async def _check(self, check: Check) -> list[Evidence]:
        raise NotImplementedError

    def _snapshot(self) -> None:
        raise NotImplementedError

    def _put_away(self) -> None:
        raise NotImplementedError


class WorktreeDesk(Desk):
    def __init__(self, repository: Repository, run: Run, retention: Retention) -> None:
        super().__init__(repository, run)
        assert run.origin
        self._origin, self._retention = run.origin, retention
        self._unkept: list[Borrowed] = []

    @property
    def risks(self) -> list[str]:
        installed = self._run.provisioning
        saved = [
            f"An old worktree was removed. Its work is in {p}." for p in self.reclaimed.patches
        ]
        unkept = [
            f"Its edits to {listing(paths)}, {source}, are not kept."
            for kind, source in (("included", "from .worktreeinclude"), ("generated", "generated"))
            if (paths := [each.path for each in self._unkept if each.kind == kind])
        ]
        absent = f"It started without your work in files {TOO_LARGE}: {listing(self._oversized)}."
        return [
            *unkept,
            *[absent] * bool(self._oversized),
            *(risks_of(installed) if installed else ()),
            *(saved + self.reclaimed.warnings)[:5],
        ]

    async def prepare(self, security: Security, publish: Callable[[], None]) -> Path:
        run, settings = self._run, security.workspace_provisioning
        await to_completion(self._create, security.worktree_retention_ms)
        if installs := settings.mode != "none":
            run.phase = "installing"
            publish()
            run.provisioning = Provisioned(status="failed", detail="The install was cut short.")
        try:
            run.provisioning = await self._repository.dependencies.prepare(self._path, security)
        finally:
            if installs:
                await to_completion(set_aside, self._git.at(self._path), self._origin.start)
        return self._path

    async def new_dependencies(self) -> list[str]:
        installed, change = self._run.provisioning, self._run.change
        if change is None or (installed and installed.status == "ready"):
            return []
        top = self._repository.top
        return (await asyncio.to_thread(new_dependencies, top, self._path, change.files)).files

    async def _check(self, check: Check) -> list[Evidence]:
        run = self._run
        tree = run.change.snapshot if run.change else self._origin.start
        return await run_check_on_tree(self._repository, check, tree, run.subfolder)

    def _create(self, retention_ms: int) -> None:
        self.reclaimed = self._retention.reclaim(retention_ms)
        self._path = self._repository.worktrees.create(self._origin.start, self._run.id)
        self._run.worktree = str(self._path)
        if self._origin.uncommitted:
            self._oversized = oversized_work(self._git)
        # The user's folder may hold nothing that is committed.
        (self._path / self._run.subfolder).mkdir(parents=True, exist_ok=True)

    def _snapshot(self) -> None:
        save_work(self._git, self._run, self._origin)
        if self._run.worktree:
            self._unkept = edited_since_borrowed(self._git.cwd, self._path)

    def _put_away(self) -> None:
        """A worktree that holds no work is removed."""
        run, worktrees = self._run, self._repository.worktrees
        self._snapshot()
        if run.worktree and run.change is None:
            worktrees.remove(self._path)
            run.worktree = None


class CheckoutDesk(Desk):
    """The user's own folder. What is done there is on record as a merge, so it can be undone."""

    _turn: Slot | None = None
    # What the check leaves behind is not the expert's work, so no snapshot follows it.
    _checked = False

    async def prepare(self, security: Security, publish: Callable[[], None]) -> Path:
        # Two at once could not tell their work apart, and undoing one would undo both.
        self._turn = await self._repository.turns.wait_for("checkout", 1)
        if (await self._repository.checkout()).obstacle is None:
            await to_completion(self._keep_the_files_as_they_are)
        return self._path

    async def _check(self, check: Check) -> list[Evidence]:
        self._checked = True
        return await run_check(self._repository, check, self._path, self._run.subfolder)

    def _keep_the_files_as_they_are(self) -> None:
        self._run.origin = origin = fresh_origin(self._git, include_uncommitted=True)
        self._git("update-ref", f"refs/council/{self._run.id}", origin.base)
        self._oversized = oversized_work(self._git)

    @property
    def risks(self) -> list[str]:
        edited = "It edited your own files. Undo, in its review or `council undo`, takes that back."
        unseen = f"Review and undo leave out files {TOO_LARGE}: {listing(self._oversized)}."
        return [edited] * bool(self._run.change) + [unseen] * bool(self._oversized)

    def _snapshot(self) -> None:
        run, git = self._run, self._git
        if (origin := run.origin) is None:
            return
        # What a tree cannot hold stays in the checkout, and alone makes no change.
        captured = Capture(capture(git, origin.start).tree)
        run.change = record_change(git, run, origin, captured, None)
        self._oversized = sorted({*self._oversized, *oversized_work(git)})
        if change := run.change:
            before, after = git.tree_of(origin.base), git.tree_of(change.snapshot)
            change.fate = "merged"
            change.merge = Merge(
                at=now(), landing="files", before=before, after=after, files=change.files
            )

    def _put_away(self) -> None:
        if self._turn is None:
            return
        try:
            if self._run.origin is None:
                raise WorkspaceError("this folder has no git history to compare it with.")
            if not self._checked:
                self._snapshot()
        finally:
            self._turn.release()
