"""Finishing or taking back a merge or undo that a crash has interrupted."""

from contextlib import suppress

from council_tui.core.changes.records import ChangeRecords
from council_tui.core.domain.errors import NotFoundError
from council_tui.core.domain.runs import Run
from council_tui.core.domain.text import listing
from council_tui.core.shipping.checkout_writer import follow_in_index
from council_tui.core.shipping.journal import Journal, JournalEntry
from council_tui.core.shipping.rollback import roll_back
from council_tui.core.store.run_records import Registry
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.git.three_way import combine


def recover_interrupted(
    git: Git, journal: Journal, runs: Registry[Run], records: ChangeRecords
) -> str | None:
    """Make it whole or absent, and say which. It blocks, and needs the checkout's lock."""
    if (stage := journal.stage) is None:
        return None
    entry = journal.read(stage)
    commit, merge = _own_commit(git, entry), entry.merge
    said = f"The {'merge' if merge else 'undo'} of {entry.execution_id} was interrupted"
    if commit or stage == "done" or _was_committed_by_hand(git, entry):
        if merge and commit:
            merge.commit = commit
            if git.resolve("HEAD") == commit:
                follow_in_index(git, merge.after, commit)
            merge.after = git.tree_of(commit)
        elif merge and merge.landing == "commit":
            # Undo must leave the user's own commit alone.
            merge.landing = "staged"
            records.keep_for_undo(entry.execution_id, merge.before, merge.after)
        with suppress(NotFoundError), runs.amending(entry.execution_id) as run:
            records.record_merge(run, merge)
        said += ", but it is complete."
    elif left := roll_back(git, entry):
        said += f", and has been rolled back except in {listing(left)}, which you have changed."
    else:
        said += ", and has been rolled back."
    journal.close()
    return said


def _own_commit(git: Git, entry: JournalEntry) -> str | None:
    """Where Council moved the branch to, if it did, whatever has happened to the branch since."""
    moves = git.attempt("reflog", "--no-show-signature", "-n", "1000", "--format=%H %gs").text
    return next((move.split()[0] for move in moves.splitlines() if entry.token in move), None)


def _was_committed_by_hand(git: Git, entry: JournalEntry) -> bool:
    def holds(commit: str) -> bool:
        combined = combine(git, entry.files[0], commit, entry.files[1])
        return not combined.conflicts and combined.tree == git.tree_of(commit)

    return holds("HEAD") and not holds(entry.head)
