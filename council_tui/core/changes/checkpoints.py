"""Saving a writer's files between its turns, so that the work outlives its worktree."""

import time
from pathlib import Path

from council_tui.core.changes.ignored_files import keep_ignored
from council_tui.core.changes.snapshots import ref_of, revert_what_is_not_work
from council_tui.core.workspace.git.checkout import names_changed_since
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.git.objects import keep_at, stage_copies, storing

# After a checkpoint that took longer than this, the next waits, to cost a tenth of the time.
_QUICK_SECONDS = 2.0


def tree_while_working(git: Git, start: str) -> str:
    """A worktree's files. It blocks, and is safe while commands run in the background."""
    names = set(names_changed_since(git, start)) - set(git.gitlinks())
    with storing(git).scratch_index(start) as scratch:
        stage_copies(scratch, {name: git.cwd / name for name in sorted(names)})
        return revert_what_is_not_work(scratch, start).tree


class Checkpoints:
    """They are at the run's own ref until its snapshot takes their place."""

    def __init__(self, checkout: Git, root: Path, run_id: str, start: str) -> None:
        self._checkout, self._git = checkout, checkout.at(root)
        self._run_id, self._start = run_id, start
        self._tree: str | None = None
        self._not_before = 0.0

    def take(self) -> None:
        """It blocks."""
        if (began := time.monotonic()) < self._not_before:
            return
        git, start, id = self._git, self._start, self._run_id
        tree = tree_while_working(git, start)
        if not (git.cwd / ".git").exists():
            # It is being deleted, and what is left of it must not replace the last checkpoint.
            return
        if tree != (self._tree or git.tree_of(start)):
            keep_at(git, ref_of(id), tree, start, message=f"Council checkpoint of {id}")
        self._tree = tree
        keep_ignored(self._checkout, git.cwd, id, start, tree, deletions=True)
        if (took := time.monotonic() - began) > _QUICK_SECONDS:
            self._not_before = began + 10 * took
