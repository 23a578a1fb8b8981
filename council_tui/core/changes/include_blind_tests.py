"""Taking the tester's tests into a change. Every call blocks."""

from collections.abc import Sequence
from pathlib import Path

from council_tui.core.changes.records import is_worktree, origin_and_change, ready_change
from council_tui.core.changes.snapshots import Capture, record_change
from council_tui.core.checks.choose_command import Check
from council_tui.core.checks.cut_tests import without_tests
from council_tui.core.checks.tests_and_code import SplitChange
from council_tui.core.domain.errors import CouncilError, NotFoundError
from council_tui.core.domain.runs import Run
from council_tui.core.domain.text import listing
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.git.objects import storing
from council_tui.core.workspace.git.three_way import combine
from council_tui.core.workspace.repository import Repository


def include_blind_tests(
    repository: Repository, run: Run, tester: Run | None, check: Check | None
) -> None:
    """Without those that the change fails."""
    git, origin, change = storing(repository.git), origin_and_change(run)[0], ready_change(run)
    if not (tester and tester.change and change.blind and change.blind.passed):
        raise NotFoundError(f"The change of {run.id} has passed no tests of a tester's to add.")
    tests = SplitChange(git, origin.base, tester.change.snapshot, check).old_code_with_tests()
    failing = [*(test.name for test in change.blind.failed), *change.blind.dropped]
    combined = combine(git, origin.base, change.snapshot, _less(git, origin.base, tests, failing))
    if combined.conflicts:
        raise CouncilError(
            f"The tester's tests conflict with the change in {listing(combined.conflicts)}. "
            f"`council diff {tester.id}` shows them, to copy by hand."
        )
    if run.worktree and is_worktree(run.worktree):
        repository.worktrees.restore(Path(run.worktree), combined.tree)
    captured = Capture(combined.tree, change.incomplete, change.ignored or ())
    run.change = record_change(git, run, origin, check, captured, change)
    ready_change(run).blind = None


def _less(git: Git, base: str, tree: str, names: Sequence[str]) -> str:
    if not names:
        return tree
    split, entries = SplitChange(git, base, tree, None), []
    for file in split.files:
        if (texts := split.texts(file)) and (kept := without_tests(texts[1], names)) != texts[1]:
            blob = git("hash-object", "-w", "--no-filters", "--stdin", stdin=kept)
            entries.append((file.new_mode, blob, file.path))
    with git.scratch_index(tree) as scratch:
        scratch.set_entries(entries)
        return scratch("write-tree")
