"""Landing a change in the user's checkout, and taking it back."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from council_tui.core.changes.snapshots import capture
from council_tui.core.domain.changes import Landing, LeftOut, Merge, Origin
from council_tui.core.domain.errors import HalfDoneError, MergeRefusedError, WorkspaceError
from council_tui.core.domain.record import now
from council_tui.core.domain.text import encodable, listing
from council_tui.core.shipping.commit import CommitOptions, Committer, Position
from council_tui.core.shipping.hook_consent import Consent
from council_tui.core.shipping.journal import Intent, Journal
from council_tui.core.shipping.rollback import roll_back
from council_tui.core.workspace.git.checkout import current_branch
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.git.diff import accepted_tree
from council_tui.core.workspace.git.file_updates import update_files
from council_tui.core.workspace.git.three_way import (
    TreeUpdate,
    combine,
    index_at,
    marked_paths,
    plan_update,
    stage,
)


@dataclass(frozen=True)
class MergePlan:
    """A merge that would succeed if made now."""

    start: Position
    branch: str | None
    # The trees on either side of it.
    before: str
    after: str
    files: list[str]
    into_files: bool
    left_out: LeftOut | None


def plan_merge(git: Git, origin: Origin, snapshot: str, left_out: LeftOut) -> MergePlan:
    """Work out the merge and touch nothing. Raises MergeRefusedError if it cannot be made."""
    start = Position.of(git)
    head = start.commit
    accepted = accepted_tree(git, origin.base, snapshot, left_out)
    if accepted == git.tree_of(origin.base):
        why = "All of the change is left out. Accept some of it."
        if accepted == git.tree_of(snapshot):
            why = "Later edits have emptied the change. Discard it."
        raise MergeRefusedError("state", why)
    if origin.conflicted and (marked := marked_paths(git, origin.base, accepted)):
        raise MergeRefusedError(
            "conflict",
            f"Conflict markers are still in {listing(marked)}. "
            "Remove them in the worktree or in a follow-up. Nothing was changed.",
            marked,
        )
    before = capture(git, head).tree if origin.uncommitted else git.tree_of(head)
    combined = combine(git, origin.base, before, accepted)
    if combined.conflicts:
        theirs = "your files" if origin.uncommitted else "the branch"
        raise MergeRefusedError(
            "conflict",
            f"The change conflicts with {theirs} in {listing(combined.conflicts)}. "
            "A follow-up can resolve that. Nothing was changed.",
            combined.conflicts,
        )
    if combined.tree == before:
        raise MergeRefusedError("state", "The checkout already holds all of this. Discard it.")
    plan_update(git, before, combined.tree, staged=not origin.uncommitted, over_edits=False)
    # A rename counts once, as it does in the review.
    changed = git.names("diff-tree", "-r", "-z", "--name-only", "-M", before, combined.tree)
    files = [encodable(path) for path in changed]
    branch, omitted = current_branch(git), left_out if left_out.files or left_out.hunks else None
    return MergePlan(start, branch, before, combined.tree, files, origin.uncommitted, omitted)


@dataclass(frozen=True)
class CheckoutMerge:
    """One merge or undo. Every call blocks, and needs the checkout's lock."""

    git: Git
    journal: Journal
    consent: Consent
    options: CommitOptions

    def land(self, id: str, planned: MergePlan, message: str | None) -> Merge:
        """With a message, as one commit. Without one, staged."""
        git, start = self.git, planned.start
        start.require(git)
        landing: Landing = "files" if planned.into_files else "commit" if message else "staged"
        staged = landing != "files"
        update = plan_update(git, planned.before, planned.after, staged=staged, over_edits=False)
        needed = self.consent.needed(planned.before, planned.after)
        self.consent.require(needed, planned.after, self.options, commits=landing == "commit")
        merge = Merge(
            at=now(),
            landing=landing,
            before=planned.before,
            after=planned.after,
            branch=planned.branch,
            files=planned.files,
            left_out=planned.left_out,
        )
        intent = self._intent(id, start, update, merge)
        if message and landing == "commit":
            merge.commit = self._commit(intent, start, planned.after, message)
            merge.after = replace(git, stop=None).tree_of(merge.commit)
        else:
            with self._applying(intent, start) as (_, finish):
                finish(lambda: None)
        return merge

    def take_back(self, id: str, merge: Merge) -> str | None:
        """Undo a merge, keeping later edits. Returns the revert commit, if it took one."""
        git, start = self.git, Position.of(self.git)
        head = start.commit
        if merge.commit is None:
            staged = merge.landing == "staged"
            update = plan_update(git, merge.after, merge.before, staged=staged, over_edits=True)
            with self._applying(self._intent(id, start, update), start) as (_, finish):
                finish(lambda: None)
            return None
        if (tree := _reverted(git, merge, merge.commit, head)) == git.tree_of(head):
            # The user has already reverted or reset it with git.
            return None
        shared = git("for-each-ref", "--contains", merge.commit, "refs/remotes", "refs/tags")
        update = plan_update(git, head, tree, staged=True, over_edits=True)
        intent = self._intent(id, start, update)
        if head == merge.commit and not shared and git.tree_of(f"{head}^") == tree:
            parent, reason = git("rev-parse", f"{head}^"), f"{intent.token}: undo"
            with self._applying(intent, start) as (held, finish):
                committer = Committer(held, start, replace(self.options, skip_hooks=True))
                finish(lambda: committer.move_branch(parent, reason))
            return None
        # History that others may have seen, or that later commits stand on, is not rewritten.
        needed = self.consent.needed(head, tree, is_undo=True)
        self.consent.require(needed, tree, self.options, commits=True)
        subject = git("log", "-1", "--no-show-signature", "--format=%s", merge.commit)
        message = f'Revert "{subject}"\n\nThis reverts commit {merge.commit}.'
        return self._commit(intent, start, tree, message)

    def _commit(self, intent: Intent, start: Position, tree: str, message: str) -> str:
        with self._applying(intent, start) as (held, finish):
            committer = Committer(held, start, self.options)
            with committer.attended():
                commit = committer.prepare(tree, message)
                reason = f"{intent.token}: {message.splitlines()[0][:200]}"
                finish(lambda: committer.move_branch(commit, reason))
                git = replace(held, stop=None)
                follow_in_index(git, tree, commit)
                committer.announce(commit)
                # That hook may have amended the commit, or added one.
                if current_branch(git) == intent.branch:
                    follow_in_index(git, commit, "HEAD")
        return commit

    @contextmanager
    def _applying(
        self, intent: Intent, start: Position
    ) -> Iterator[tuple[Git, Callable[[Callable[[], None]], None]]]:
        """Write the files. Unless the block gets through `finish`, they are taken back."""
        with self.journal.begin(intent) as holding:
            git, is_whole = replace(self.git, holding=holding), False

            def finish(move_branch: Callable[[], None]) -> None:
                nonlocal is_whole
                start.require(git)
                # Only now, so that a commit that the user makes meanwhile does not take it along.
                if intent.index:
                    stage(git, *intent.index)
                move_branch()
                is_whole = True
                self.journal.advance("done")

            try:
                update_files(git, *intent.files)
                self.journal.advance("written")
                start.require(git)
                yield git, finish
            except BaseException as error:
                if not is_whole:
                    self._take_out(replace(git, stop=None), intent, error)
                raise
        replace(self.git, stop=None).attempt("update-index", "-q", "--refresh")

    def _take_out(self, git: Git, intent: Intent, error: BaseException) -> None:
        try:
            left = roll_back(git, intent)
        except (WorkspaceError, OSError) as failure:
            later = "Your files are half changed, which Council's next start puts right."
            raise HalfDoneError(f"{failure} {later}") from None
        self.journal.close()
        if isinstance(error, OSError):
            raise WorkspaceError(f"The files could not be written: {error}") from None
        if isinstance(error, MergeRefusedError):
            outcome = "Council has changed nothing."
            if left:
                outcome = (
                    f"It is rolled back except in {listing(left)}, which you or a hook changed "
                    "meanwhile. That is left as it is, and may hold part of the change."
                )
            files = left or error.files
            raise MergeRefusedError(error.obstacle, f"{error}\n{outcome}", files) from None

    def _intent(
        self, id: str, start: Position, update: TreeUpdate, merge: Merge | None = None
    ) -> Intent:
        return Intent(
            execution_id=id,
            merge=merge,
            head=start.commit,
            branch=current_branch(self.git),
            files=update.files,
            index=update.index,
        )


def _reverted(git: Git, merge: Merge, commit: str, head: str) -> str:
    """The branch's tree without the merge."""
    # On its own branch the commit may have been amended or rebased, and is undone by content.
    is_elsewhere = merge.branch is None or current_branch(git) != merge.branch
    if is_elsewhere and git.attempt("merge-base", "--is-ancestor", commit, head).code:
        raise MergeRefusedError(
            "state",
            f"The merge's commit {commit[:8]} is not on the current branch. "
            f"Switch back to {merge.branch or 'where it was made'}, or revert it with git.",
        )
    reverted = combine(git, merge.after, head, merge.before)
    if reverted.conflicts:
        raise MergeRefusedError(
            "conflict",
            f"Later commits changed the same lines of {listing(reverted.conflicts)}. "
            f"Run `git revert {commit[:8]}` to settle that by hand. Nothing was changed.",
            reverted.conflicts,
        )
    return reverted.tree


def follow_in_index(git: Git, tree: str, commit: str) -> None:
    """A hook may have formatted and staged files. What the user has staged there stays."""
    if not (files := git.changed_files(tree, commit)):
        return
    theirs = git.changed_paths(tree, index_at(git, tree, [file.path for file in files]))
    with git.scratch_index(tree) as scratch, suppress(MergeRefusedError):
        scratch.set_entries((f.new_mode, f.new_blob, f.path) for f in files if f.path not in theirs)
        stage(git, tree, scratch("write-tree"))
