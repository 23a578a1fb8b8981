"""Landing a change in the user's checkout, and taking it back."""

from dataclasses import dataclass

from council_tui.core.domain.changes import Landing, LeftOut, Merge, Origin
from council_tui.core.domain.errors import MergeRefusedError
from council_tui.core.domain.record import now
from council_tui.core.domain.text import encodable, listing
from council_tui.core.workspace.checkout import current_branch, unfinished_operation
from council_tui.core.workspace.combining import Shift, combine, marked_paths, plan_shift, stage
from council_tui.core.workspace.diffing import accepted_tree
from council_tui.core.workspace.git import Git
from council_tui.core.workspace.journal import Intent, Journal
from council_tui.core.workspace.snapshots import capture


@dataclass(frozen=True)
class Prospect:
    """A merge that would succeed if made now."""

    head: str
    branch: str | None
    # The trees on either side of it.
    before: str
    after: str
    files: list[str]
    into_files: bool
    left_out: LeftOut | None


def prospect(git: Git, origin: Origin, snapshot: str, left_out: LeftOut) -> Prospect:
    """Work out the merge and touch nothing. Raises MergeRefusedError if it cannot be made."""
    head = _settled_head(git)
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
    plan_shift(git, before, combined.tree, staged=not origin.uncommitted, over_edits=False)
    # A rename counts once, as it does in the review.
    changed = git.names("diff-tree", "-r", "-z", "--name-only", "-M", before, combined.tree)
    files = [encodable(path) for path in changed]
    branch, omitted = current_branch(git), left_out if left_out.files or left_out.hunks else None
    return Prospect(head, branch, before, combined.tree, files, origin.uncommitted, omitted)


def land(git: Git, journal: Journal, id: str, planned: Prospect, message: str | None) -> Merge:
    """With a message, as one commit. Without one, staged."""
    if (_settled_head(git), current_branch(git)) != (planned.head, planned.branch):
        raise MergeRefusedError("state", "The branch moved during the merge. Try again.")
    landing: Landing = "files" if planned.into_files else "commit" if message else "staged"
    staged = landing != "files"
    shift = plan_shift(git, planned.before, planned.after, staged=staged, over_edits=False)
    merge = Merge(
        at=now(),
        landing=landing,
        before=planned.before,
        after=planned.after,
        branch=planned.branch,
        files=planned.files,
        left_out=planned.left_out,
    )
    with journal.applying(shift, _intent(id, planned.head, shift, merge)) as held:
        if message and landing == "commit":
            merge.commit = _commit(held, planned.after, message)
    if merge.commit:
        merge.after = absorb_hook_edits(git, planned.after, merge.commit)
    return merge


def take_back(git: Git, journal: Journal, id: str, merge: Merge) -> str | None:
    """Undo a merge, keeping later edits. Returns the revert commit, if it took one."""
    head = _settled_head(git)
    if merge.commit is None:
        staged = merge.landing == "staged"
        shift = plan_shift(git, merge.after, merge.before, staged=staged, over_edits=True)
        with journal.applying(shift, _intent(id, head, shift)):
            return None
    # On its own branch the commit may have been amended or rebased, and is undone by content.
    is_elsewhere = merge.branch is None or current_branch(git) != merge.branch
    if is_elsewhere and git.attempt("merge-base", "--is-ancestor", merge.commit, head).code:
        raise MergeRefusedError(
            "state",
            f"The merge's commit {merge.commit[:8]} is not on the current branch. "
            f"Switch back to {merge.branch or 'where it was made'}, or revert it with git.",
        )
    reverted = combine(git, merge.after, head, merge.before)
    if reverted.conflicts:
        raise MergeRefusedError(
            "conflict",
            f"Later commits changed the same lines of {listing(reverted.conflicts)}. "
            f"Run `git revert {merge.commit[:8]}` to settle that by hand. Nothing was changed.",
            reverted.conflicts,
        )
    if reverted.tree == git.tree_of(head):
        # The user has already reverted or reset it with git.
        return None
    shared = git("for-each-ref", "--contains", merge.commit, "refs/remotes", "refs/tags")
    shift = plan_shift(git, head, reverted.tree, staged=True, over_edits=True)
    with journal.applying(shift, _intent(id, head, shift)) as held:
        # A hook may have added a commit of its own, so the parent is compared too.
        if head == merge.commit and not shared and git.tree_of(f"{head}^") == reverted.tree:
            held(
                "update-ref",
                "-m",
                f"{held.variables['GIT_REFLOG_ACTION']}: undo",
                "HEAD",
                f"{head}^",
                head,
            )
            return None
        # History that others may have seen, or that later commits stand on, is not rewritten.
        subject = git("log", "-1", "--no-show-signature", "--format=%s", merge.commit)
        message = f'Revert "{subject}"\n\nThis reverts commit {merge.commit}.'
        commit = _commit(held, reverted.tree, message)
    absorb_hook_edits(git, reverted.tree, commit)
    return commit


def _intent(id: str, head: str, shift: Shift, merge: Merge | None = None) -> Intent:
    branch = current_branch(shift.git)
    return Intent(
        execution_id=id, merge=merge, head=head, branch=branch, files=shift.files, index=shift.index
    )


def _settled_head(git: Git) -> str:
    if operation := unfinished_operation(git):
        message = f"The checkout is in the middle of a {operation}. Finish or abort that first."
        raise MergeRefusedError("state", message)
    if (head := git.resolve("HEAD")) is None:
        raise MergeRefusedError(
            "state", "The current branch has no commits. Switch to one that has."
        )
    return head


def _commit(git: Git, tree: str, message: str) -> str:
    """As the user, with their hooks, and leaving out whatever else they have staged."""
    with git.scratch_index() as scratch:
        scratch("read-tree", "--reset", tree)
        command = ("commit", "--quiet", "--cleanup=whitespace", "--file=-")
        output = scratch.attempt(*command, stdin=message, hooks=True)
    # On a full disk git can fail after it has moved the branch.
    if output.code and git.tree_of("HEAD") != tree:
        said = output.complaint or "A commit hook failed without a message."
        raise MergeRefusedError(
            "hook", f"git refused the commit, so nothing was changed.\n{git.guard.redact(said)}"
        )
    return git("rev-parse", "HEAD")


def absorb_hook_edits(git: Git, tree: str, commit: str) -> str:
    """A hook may have formatted and staged files. The real index has to follow the commit."""
    committed = git.tree_of(commit)
    if committed != tree:
        stage(git, tree, committed)
    return committed
