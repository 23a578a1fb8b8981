"""One merge or undo at a time, with the checkout and the change's record kept in step."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from council_tui.core.domain.changes import Merge, MergeReply
from council_tui.core.domain.errors import MergeRefusedError, NotFoundError
from council_tui.core.domain.runs import Run
from council_tui.core.domain.text import listing
from council_tui.core.store.files import lock_at
from council_tui.core.store.store import Store
from council_tui.core.workspace import merging
from council_tui.core.workspace.git import Git
from council_tui.core.workspace.journal import Journal
from council_tui.core.workspace.keeping import Keeper, parts_of, ready_change
from council_tui.core.workspace.settling import commit_that_holds, roll_back


class Lander:
    """Every call blocks."""

    def __init__(self, store: Store, git: Git, keeper: Keeper) -> None:
        self._store, self._git, self._keeper = store, git, keeper
        self._journal, self._lock = Journal(store.paths.home), store.paths.home / "checkout.lock"

    def land(self, id: str, snapshot: str, planned: merging.Prospect, text: str | None) -> Merge:
        def land(run: Run) -> None:
            if ready_change(run).snapshot != snapshot:
                raise MergeRefusedError(
                    "state", "The change was edited meanwhile. Review it again."
                )
            if text is None or planned.into_files:
                # No commit will hold the trees that undo needs, so git would collect them.
                kept = self._git.commit_of(planned.after, self._git.commit_of(planned.before))
                self._git("update-ref", f"refs/council/{id}-undo", kept)
            self._record(run, merging.land(self._git, self._journal, id, planned, text))

        with self._turn():
            merge = parts_of(self._keeper.amend(id, land))[1].merge
        assert merge
        return merge

    def undo(self, id: str | None) -> MergeReply:
        with self._turn():
            runs = self._store.runs.all() if id is None else self._keeper.candidates(id)
            merges = {run.id: run.change.merge for run in runs if run.change and run.change.merge}
            if not merges:
                raise NotFoundError("There is no merge to take back.")
            latest = max(merges, key=lambda each: merges[each].at)
            merge = merges[latest]
            with self._store.runs.amending(latest) as run:
                revert = merging.take_back(self._git, self._journal, latest, merge)
                self._record(run, None)
        how = f" with the revert commit {revert[:8]}" if revert else ""
        how += f" from {listing(merge.files)}" if run.in_place else ""
        said = f"Took back “{run.title}”{how}. The change is ready for review again."
        return MergeReply.of(run.id, "undone", merge.model_copy(update={"commit": revert}), said)

    def settle(self) -> str | None:
        """A journal whose owner still has the lock is not a crash's."""
        if self._journal.is_open:
            with suppress(TimeoutError), lock_at(self._lock, timeout=0):
                return self._settle()
        return None

    def _settle(self) -> str | None:
        git, journal = self._git, self._journal
        if not journal.is_open:
            return None
        intent = journal.read()
        commit, merge = commit_that_holds(git, intent), intent.merge
        said = f"The {'merge' if merge else 'undo'} of {intent.execution_id} was interrupted"
        if commit or journal.is_applied:
            if merge and commit and merge.landing == "commit":
                merge.commit = commit
                edited = {*git.changed_paths(merge.after, commit)}
                if git.resolve("HEAD") == commit and edited <= {*git.changed_paths(*intent.files)}:
                    merge.after = merging.absorb_hook_edits(git, merge.after, commit)
            with suppress(NotFoundError), self._store.runs.amending(intent.execution_id) as run:
                self._record(run, merge)
            said += ", but it is complete."
        else:
            entangled = roll_back(git, intent)
            said += ", and has been rolled back."
            said += f" You have edited {listing(entangled)} since: check that." * bool(entangled)
        journal.close()
        return said

    def _record(self, run: Run, merge: Merge | None) -> None:
        change = parts_of(run)[1]
        change.merge, change.fate = merge, "merged" if merge else "ready"
        self._keeper.learn(run)
        if merge:
            self._keeper.prefer(run)
            self._keeper.free_worktree(run)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """The journal is closed only once the change's record has been saved."""
        with lock_at(self._lock, timeout=-1):
            self._settle()
            yield
            self._journal.close()
