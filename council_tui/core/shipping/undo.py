"""Undoing a merge, and keeping the user's later edits. Every call blocks."""

from council_tui.core.changes.records import ChangeRecords
from council_tui.core.domain.changes import Merge, MergeReply
from council_tui.core.domain.errors import MergeRefusedError, NotFoundError
from council_tui.core.domain.runs import Run
from council_tui.core.domain.text import listing
from council_tui.core.shipping.checkout_writer import CheckoutWriter
from council_tui.core.shipping.commit import Head
from council_tui.core.shipping.conflicts import tree_without_merge
from council_tui.core.store.run_records import Registry
from council_tui.core.workspace.git.checkout import current_branch
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.git.three_way import plan_update


def undo_merge(
    writer: CheckoutWriter, runs: Registry[Run], records: ChangeRecords, id: str | None
) -> MergeReply:
    """The latest merge of that run or job, or of all. Its change is ready for review again."""
    among = runs.all() if id is None else records.runs_named_by(id)
    merges = {run.id: run.change.merge for run in among if run.change and run.change.merge}
    if not merges:
        raise NotFoundError("There is no merge to take back.")
    latest = max(merges, key=lambda each: merges[each].at)
    merge = merges[latest]
    with runs.amending(latest) as run:
        revert = _undo_in_checkout(writer, latest, merge)
        records.record_merge(run, None)
    how = f" with the revert commit {revert[:8]}" if revert else ""
    how += f" from {listing(merge.files)}" if run.in_place else ""
    said = f"Took back “{run.title}”{how}. The change is ready for review again."
    return MergeReply.of(run.id, "undone", merge.model_copy(update={"commit": revert}), said)


def _undo_in_checkout(writer: CheckoutWriter, id: str, merge: Merge) -> str | None:
    """Returns the revert commit, if it took one."""
    git, start = writer.git, Head.of(writer.git)
    head = start.commit
    if merge.commit is None:
        staged = merge.landing == "staged"
        update = plan_update(git, merge.after, merge.before, staged=staged, over_edits=True)
        writer.write_files(writer.entry_for(id, start, update), start)
        return None
    _require_its_branch(git, merge, merge.commit, head)
    if (tree := tree_without_merge(git, merge, merge.commit, head)) == git.tree_of(head):
        # The user has already reverted or reset it with git.
        return None
    shared = git("for-each-ref", "--contains", merge.commit, "refs/remotes", "refs/tags")
    entry = writer.entry_for(id, start, plan_update(git, head, tree, staged=True, over_edits=True))
    if head == merge.commit and not shared and git.tree_of(f"{head}^") == tree:
        writer.remove_last_commit(entry, start)
        return None
    # History that others may have seen, or that later commits stand on, is not rewritten.
    needed = writer.consent.needed(head, tree, is_undo=True)
    writer.consent.require(needed, tree, writer.options, commits=True)
    subject = git("log", "-1", "--no-show-signature", "--format=%s", merge.commit)
    message = f'Revert "{subject}"\n\nThis reverts commit {merge.commit}.'
    return writer.commit(entry, start, tree, message)


def _require_its_branch(git: Git, merge: Merge, commit: str, head: str) -> None:
    """On its own branch the commit may have been amended or rebased, and is undone by content."""
    is_elsewhere = merge.branch is None or current_branch(git) != merge.branch
    if is_elsewhere and git.attempt("merge-base", "--is-ancestor", commit, head).code:
        raise MergeRefusedError(
            "state",
            f"The merge's commit {commit[:8]} is not on the current branch. "
            f"Switch back to {merge.branch or 'where it was made'}, or revert it with git.",
        )
