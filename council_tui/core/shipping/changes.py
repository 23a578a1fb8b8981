"""Showing, merging, undoing and discarding changes: `Council.changes`."""

import asyncio
import threading
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from functools import partial
from itertools import pairwise
from pathlib import Path

from council_tui.core.changes.include_blind_tests import include_blind_tests
from council_tui.core.changes.include_held_back import include
from council_tui.core.changes.overlaps import find_overlaps
from council_tui.core.changes.records import ChangeRecords, origin_and_change, ready_change
from council_tui.core.checks.checks import Checks
from council_tui.core.checks.prover import Prover, note_comparison
from council_tui.core.domain.changes import (
    LeftOut,
    Merge,
    MergeReply,
    MergeRequest,
    Overlap,
    Rehearsal,
)
from council_tui.core.domain.diffs import Diff
from council_tui.core.domain.errors import CouncilError, MergeRefusedError, NotFoundError
from council_tui.core.domain.roles import ROLES
from council_tui.core.domain.runs import Run
from council_tui.core.domain.text import clean, one_line, plural
from council_tui.core.domain.threads import Threads
from council_tui.core.shipping.checkout_lock import CheckoutLock
from council_tui.core.shipping.commit import CommitOptions, LendTerminal
from council_tui.core.shipping.commit_message import commit_message
from council_tui.core.shipping.hook_consent import HookConsent
from council_tui.core.shipping.merge import merge_change
from council_tui.core.shipping.rehearsal import Rehearser
from council_tui.core.shipping.undo import undo_merge
from council_tui.core.store.shield import stoppable, to_completion
from council_tui.core.store.store import Store
from council_tui.core.workspace.git.diff import read_diff, read_patch
from council_tui.core.workspace.repository import Repository


class Changes:
    """Every `id` is a writer's execution id, or a job's id for that job's latest change."""

    def __init__(
        self, store: Store, repository: Repository, records: ChangeRecords, checks: Checks
    ) -> None:
        self._store, self._repository, self._git = store, repository, repository.git
        self._records, self._checks = records, checks
        consent = HookConsent(repository.git, store.paths.workspace_data)
        self._lock = CheckoutLock(store, repository.git, records, consent)
        self._rehearser = Rehearser(repository.git, records, checks, consent)

    async def sync(self, id: str) -> Run:
        """The run, after any edits made in its worktree have joined its change."""
        with suppress(CouncilError, OSError):
            await to_completion(self._lock.recover_if_free)
        return await to_completion(self._records.sync, id)

    async def refresh_checks(self, runs: list[Run]) -> None:
        """Outdate the results of those whose check has changed. `sync` does that for one."""
        await to_completion(self._records.refresh_checks, runs)

    async def recover(self) -> list[str]:
        """Make an interrupted merge or undo whole or absent, and say which."""
        await to_completion(self._lock.recover_if_free)
        said, self._lock.notes = self._lock.notes, []
        return said

    async def diff(self, id: str, since: str | None = None) -> Diff:
        """The whole change, or only what differs from the snapshot `since`."""
        origin, change = origin_and_change(await self.sync(id))
        if since and not await asyncio.to_thread(self._git.resolve, f"{clean(since)}^{{tree}}"):
            raise NotFoundError(f"There is no snapshot {one_line(since, 80)} to compare with.")
        base = clean(since) if since else origin.base
        return await asyncio.to_thread(read_diff, self._git, base, change.snapshot)

    async def patch(self, id: str) -> bytes:
        origin, change = origin_and_change(await self.sync(id))
        return await asyncio.to_thread(read_patch, self._git, origin.base, change.snapshot)

    async def rehearse(self, id: str, left_out: LeftOut | None = None) -> Rehearsal:
        """Combine with the branch as it is now and check the result, touching nothing."""
        run = await self.sync(id)
        return await self._rehearser.rehearse(run, left_out or LeftOut())

    async def merge(
        self, id: str, request: MergeRequest | None = None, *, terminal: LendTerminal | None = None
    ) -> MergeReply:
        """Raises MergeRefusedError if it cannot be done. Cancelled, it is whole or absent.

        With `terminal`, hooks and signing may ask on this process's terminal. They run inside the
        context manager that it returns, which is entered on another thread.
        """
        request, run = request or MergeRequest(), await self.sync(id)
        snapshot = origin_and_change(run)[1].snapshot
        if request.reviewed not in (None, snapshot):
            raise MergeRefusedError("state", "The change was edited meanwhile. Review it again.")
        planned = await self._rehearser.plan(run, request.left_out)
        if request.branch not in (None, here := planned.branch or "HEAD"):
            raise MergeRefusedError(
                "state",
                f"The checkout is now on {here}, not {one_line(request.branch or '', 200)}. "
                "Switch back, or merge again to land it here.",
            )
        if not request.skip_check:
            await self._rehearser.require_a_pass(run, planned)
        message = self._git.guard.redact(request.message or "").strip() or commit_message(run)
        options = CommitOptions(request.skip_hooks, request.run_edited_code, terminal)
        text = message if request.commit else None
        cautions = await self._rehearser.cautions(run)

        def land(stop: threading.Event) -> Merge:
            with self._lock.held(options, stop) as writer:
                return merge_change(writer, self._records, run.id, snapshot, planned, text)

        merge = await stoppable(land, partial(self._note_cancelled, "merge"))
        where = {
            "commit": f"into {merge.branch or 'HEAD'} as {(merge.commit or '')[:8]}",
            "staged": "and staged them, with no commit",
            "files": "into your uncommitted work",
        }[merge.landing]
        said = f"Merged {plural(len(merge.files), 'file')} {where}."
        said += " A commit hook edited them." if merge.after != planned.after else ""
        said = " ".join([said, *cautions])
        return MergeReply.of(run.id, "merged", merge, said)

    async def undo(
        self,
        id: str | None = None,
        *,
        skip_hooks: bool = False,
        run_edited_code: bool = False,
        terminal: LendTerminal | None = None,
    ) -> MergeReply:
        """Take back a merge: by default the latest one. Its change is ready for review again."""
        options = CommitOptions(skip_hooks, run_edited_code, terminal)

        def undo(stop: threading.Event) -> MergeReply:
            with self._lock.held(options, stop) as writer:
                return undo_merge(writer, self._store.runs, self._records, id)

        return await stoppable(undo, partial(self._note_cancelled, "undo"))

    def _note_cancelled(self, what: str, failure: BaseException | None) -> None:
        """A cancelled call returns nothing, so `recover` says how it ended."""
        self._lock.notes.append(str(failure or f"The {what} was already complete."))

    async def discard(self, id: str) -> Run:
        """Set a change aside and free its worktree. `restore` brings it back."""

        def discard(run: Run) -> None:
            ready_change(run).fate = "discarded"
            self._records.give_feedback(run)
            self._records.free_worktree(run)

        return await to_completion(self._records.amend, id, discard)

    async def restore(self, id: str) -> Run:
        def restore(run: Run) -> None:
            if (change := origin_and_change(run)[1]).fate != "discarded":
                raise CouncilError(f"The change of {run.id} is {change.fate}, not discarded.")
            change.fate = "ready"
            self._records.give_feedback(run)

        return await to_completion(self._records.amend, id, restore)

    async def worktree(self, id: str) -> Path:
        """A folder that holds the change, made again if need be. Edits there join the change."""
        run = await to_completion(self._records.amend, id, self._records.open_worktree)
        return Path(run.worktree or "")

    @asynccontextmanager
    async def editing(self, id: str) -> AsyncIterator[Path]:
        """The worktree, for as long as a file that is deleted there is deleted on purpose."""
        yield await self.worktree(id)
        await to_completion(self._records.sync, id, deletions=True)

    async def include(self, id: str, paths: Collection[str] = ()) -> Run:
        """Take in the writer's ignored files, or the named ignored files and deletions."""

        def take_in(run: Run) -> None:
            include(self._git, run, self._checks.current_if_known(run), paths)

        return await to_completion(self._records.amend, id, take_in)

    async def include_tests(self, id: str) -> Run:
        """Take in those of the tester's tests that the change passes, and prove it again."""

        def take_in(run: Run) -> None:
            blind = ready_change(run).blind
            tester = self._store.runs.find(blind.tester if blind else "")
            include_blind_tests(self._repository, run, tester, self._checks.current_if_known(run))

        run = await to_completion(self._records.amend, id, take_in)
        (origin, change), check = origin_and_change(run), self._checks.current_if_known(run)
        if check is None:
            return run
        prover, snapshot = Prover(self._git, self._checks, check), change.snapshot
        ends = await prover.run(origin.base, "the base"), await prover.run(snapshot, "the change")
        runs = await prover.compare(origin.base, snapshot, *ends)

        def note(run: Run) -> None:
            if (change := origin_and_change(run)[1]).snapshot == snapshot:
                change.checked_snapshot, change.checked_with = snapshot, check.id
                note_comparison(change, runs)

        return await to_completion(self._records.amend, run.id, note)

    async def mark_followed_up(self, id: str, follow_up_id: str) -> None:
        """Record that a follow-up carries this work on."""

        def mark(run: Run) -> None:
            run.followed_by = follow_up_id
            self._records.choose_jobs_change(run)
            self._records.free_worktree(run)

        def mark_the_path() -> None:
            """After going back, the job's id leads to this round, whichever branch it is on."""
            run, runs = self._records.amend(id, mark), self._store.runs
            for earlier, later in pairwise(Threads(runs.find).rounds_to(run)):
                if earlier.followed_by != later.id and ROLES[earlier.role].writes:
                    with suppress(CouncilError), runs.amending(earlier.id) as saved:
                        saved.followed_by = later.id

        await to_completion(mark_the_path)

    async def free_unneeded_worktree(self, id: str) -> None:
        """Once its job has ended, free the worktree of a change that no longer awaits review."""

        def free(run: Run) -> None:
            self._records.choose_jobs_change(run)
            job = self._store.jobs.find(run.job_id or "")
            if not run.awaits_review or (job and job.passes_over(run.id)):
                self._records.free_worktree(run)

        await to_completion(self._records.amend, id, free)

    def shell_environment(self) -> dict[str, str]:
        """The variables to give an editor or shell opened in a worktree: all but the keys."""
        return self._repository.launcher.environment()

    async def overlaps(self, runs: list[Run]) -> list[Overlap]:
        """Files that a working expert has changed and that another change or the user has too."""
        return await asyncio.to_thread(find_overlaps, self._git, runs)
