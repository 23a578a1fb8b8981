"""One merge or undo at a time, with the checkout and the change's record kept in step."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from council_tui.core.changes.records import ChangeRecords, parts_of, ready_change
from council_tui.core.domain.changes import Merge, MergeReply
from council_tui.core.domain.errors import MergeRefusedError, NotFoundError
from council_tui.core.domain.runs import Run
from council_tui.core.domain.text import listing
from council_tui.core.shipping.commit import CommitOptions
from council_tui.core.shipping.hook_consent import Consent
from council_tui.core.shipping.journal import Journal
from council_tui.core.shipping.merge import CheckoutMerge, MergePlan, follow_in_index
from council_tui.core.shipping.recovery import own_commit, was_committed_by_hand
from council_tui.core.shipping.rollback import roll_back
from council_tui.core.store.files import lock_at
from council_tui.core.store.store import Store
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.git.process import StoppedError


class Merger:
    """Every call blocks."""

    def __init__(self, store: Store, git: Git, records: ChangeRecords) -> None:
        self._store, self._git, self._records = store, git, records
        self._journal, self._lock = Journal(store.paths.home), store.paths.home / "checkout.lock"
        self.consent = Consent(git, store.paths.home)
        # What became of each interrupted merge, until somebody has been told.
        self.untold: list[str] = []

    def land(
        self,
        id: str,
        snapshot: str,
        planned: MergePlan,
        text: str | None,
        options: CommitOptions,
        stop: threading.Event,
    ) -> Merge:
        def land(run: Run) -> None:
            if ready_change(run).snapshot != snapshot:
                raise MergeRefusedError(
                    "state", "The change was edited meanwhile. Review it again."
                )
            if text is None or planned.into_files:
                self._keep_for_undo(id, planned.before, planned.after)
            self._record(run, merger.land(id, planned, text))

        with self._turn(options, stop) as merger:
            merge = parts_of(self._records.amend(id, land))[1].merge
        assert merge
        return merge

    def undo(self, id: str | None, options: CommitOptions, stop: threading.Event) -> MergeReply:
        with self._turn(options, stop) as merger:
            runs = self._store.runs.all() if id is None else self._records.candidates(id)
            merges = {run.id: run.change.merge for run in runs if run.change and run.change.merge}
            if not merges:
                raise NotFoundError("There is no merge to take back.")
            latest = max(merges, key=lambda each: merges[each].at)
            merge = merges[latest]
            with self._store.runs.amending(latest) as run:
                revert = merger.take_back(latest, merge)
                self._record(run, None)
        how = f" with the revert commit {revert[:8]}" if revert else ""
        how += f" from {listing(merge.files)}" if run.in_place else ""
        said = f"Took back “{run.title}”{how}. The change is ready for review again."
        return MergeReply.of(run.id, "undone", merge.model_copy(update={"commit": revert}), said)

    def settle(self) -> None:
        """A journal whose owner still has the lock is not a crash's."""
        if self._journal.stage:
            with suppress(TimeoutError), lock_at(self._lock, timeout=0):
                self._settle()

    def _settle(self) -> None:
        git, journal = self._git, self._journal
        if (stage := journal.stage) is None:
            return
        intent = journal.read(stage)
        commit, merge = own_commit(git, intent), intent.merge
        said = f"The {'merge' if merge else 'undo'} of {intent.execution_id} was interrupted"
        if commit or stage == "done" or was_committed_by_hand(git, intent):
            if merge and commit:
                merge.commit = commit
                if git.resolve("HEAD") == commit:
                    follow_in_index(git, merge.after, commit)
                merge.after = git.tree_of(commit)
            elif merge and merge.landing == "commit":
                # Undo must leave the user's own commit alone.
                merge.landing = "staged"
                self._keep_for_undo(intent.execution_id, merge.before, merge.after)
            with suppress(NotFoundError), self._store.runs.amending(intent.execution_id) as run:
                self._record(run, merge)
            said += ", but it is complete."
        elif left := roll_back(git, intent):
            said += f", and has been rolled back except in {listing(left)}, which you have changed."
        else:
            said += ", and has been rolled back."
        journal.close()
        self.untold.append(said)

    def _keep_for_undo(self, id: str, before: str, after: str) -> None:
        """No commit holds these trees, so git would collect them."""
        kept = self._git.commit_of(after, self._git.commit_of(before))
        self._git("update-ref", f"refs/council/{id}-undo", kept)

    def _record(self, run: Run, merge: Merge | None) -> None:
        change = parts_of(run)[1]
        change.merge, change.fate = merge, "merged" if merge else "ready"
        self._records.learn(run)
        self._records.elect(run)
        if merge:
            self._records.free_worktree(run)

    @contextmanager
    def _turn(self, options: CommitOptions, stop: threading.Event) -> Iterator[CheckoutMerge]:
        """The journal is closed only once the change's record has been saved."""
        lock = lock_at(self._lock, timeout=0.1)
        while not lock.is_locked:
            if stop.is_set():
                raise StoppedError
            with suppress(TimeoutError):
                lock.acquire()
        try:
            self._settle()
            git = replace(self._git, stop=stop)
            yield CheckoutMerge(git, self._journal, self.consent, options)
            self._journal.close()
        finally:
            lock.release()
