"""Merging a change into the user's checkout: the plan, and carrying it out. Every call blocks."""

from dataclasses import dataclass, replace

from council_tui.core.changes.records import ChangeRecords, origin_and_change, ready_change
from council_tui.core.changes.snapshots import capture
from council_tui.core.domain.changes import Landing, LeftOut, Merge, Origin
from council_tui.core.domain.errors import MergeRefusedError
from council_tui.core.domain.record import now
from council_tui.core.domain.runs import Run
from council_tui.core.domain.text import encodable
from council_tui.core.shipping.checkout_writer import CheckoutWriter
from council_tui.core.shipping.commit import Head
from council_tui.core.shipping.conflicts import require_no_conflict_markers, tree_with_change
from council_tui.core.workspace.git.checkout import current_branch
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.git.diff import accepted_tree
from council_tui.core.workspace.git.three_way import plan_update


@dataclass(frozen=True)
class MergePlan:
    """A merge that would succeed if made now."""

    start: Head
    branch: str | None
    # The trees on either side of it.
    before: str
    after: str
    files: list[str]
    into_files: bool
    left_out: LeftOut | None


def plan_merge(git: Git, origin: Origin, snapshot: str, left_out: LeftOut) -> MergePlan:
    """Work out the merge and touch nothing. Raises MergeRefusedError if it cannot be made."""
    start = Head.of(git)
    head = start.commit
    accepted = accepted_tree(git, origin.base, snapshot, left_out)
    if accepted == git.tree_of(origin.base):
        why = "All of the change is left out. Accept some of it."
        if accepted == git.tree_of(snapshot):
            why = "Later edits have emptied the change. Discard it."
        raise MergeRefusedError("state", why)
    require_no_conflict_markers(git, origin, accepted)
    before = capture(git, head).tree if origin.uncommitted else git.tree_of(head)
    after = tree_with_change(git, origin, accepted, before)
    if after == before:
        raise MergeRefusedError("state", "The checkout already holds all of this. Discard it.")
    plan_update(git, before, after, staged=not origin.uncommitted, over_edits=False)
    # A rename counts once, as it does in the review.
    changed = git.names("diff-tree", "-r", "-z", "--name-only", "-M", before, after)
    files = [encodable(path) for path in changed]
    branch, omitted = current_branch(git), left_out if left_out.files or left_out.hunks else None
    return MergePlan(start, branch, before, after, files, origin.uncommitted, omitted)


def merge_change(
    writer: CheckoutWriter,
    records: ChangeRecords,
    id: str,
    snapshot: str,
    planned: MergePlan,
    message: str | None,
) -> Merge:
    """Carry out the plan and record it, unless the change has been edited since `snapshot`."""

    def merge_and_record(run: Run) -> None:
        if ready_change(run).snapshot != snapshot:
            raise MergeRefusedError("state", "The change was edited meanwhile. Review it again.")
        if message is None or planned.into_files:
            records.keep_for_undo(id, planned.before, planned.after)
        records.record_merge(run, merge_into_checkout(writer, id, planned, message))

    merge = origin_and_change(records.amend(id, merge_and_record))[1].merge
    assert merge
    return merge


def merge_into_checkout(
    writer: CheckoutWriter, id: str, planned: MergePlan, message: str | None
) -> Merge:
    """With a message, as one commit. Without one, staged."""
    git, start = writer.git, planned.start
    start.require(git)
    landing: Landing = "files" if planned.into_files else "commit" if message else "staged"
    staged = landing != "files"
    update = plan_update(git, planned.before, planned.after, staged=staged, over_edits=False)
    needed = writer.consent.needed(planned.before, planned.after)
    writer.consent.require(needed, planned.after, writer.options, commits=landing == "commit")
    merge = Merge(
        at=now(),
        landing=landing,
        before=planned.before,
        after=planned.after,
        branch=planned.branch,
        files=planned.files,
        left_out=planned.left_out,
    )
    entry = writer.entry_for(id, start, update, merge)
    if message and landing == "commit":
        merge.commit = writer.commit(entry, start, planned.after, message)
        merge.after = replace(git, stop=None).tree_of(merge.commit)
    else:
        writer.write_files(entry, start)
    return merge
