"""Saving the files of a worktree or checkout as git objects, without touching its index."""

from dataclasses import dataclass
from pathlib import Path

from council_tui.core.domain.changes import Change, Origin
from council_tui.core.domain.diffs import SUBMODULE_MODE
from council_tui.core.domain.errors import WorkspaceError
from council_tui.core.domain.runs import Run
from council_tui.core.domain.text import encodable, listing, one_line
from council_tui.core.workspace.byproducts import byproducts, is_among, work_among
from council_tui.core.workspace.encrypted import stored_in_the_clear
from council_tui.core.workspace.git import Git
from council_tui.core.workspace.oversized import TOO_LARGE, stage_the_rest
from council_tui.core.workspace.tampering import flags_for
from council_tui.core.workspace.worktrees import submodules


@dataclass(frozen=True)
class Capture:
    tree: str
    # What a git tree could not hold, as a sentence.
    incomplete: str | None = None


def capture(git: Git, start: str) -> Capture:
    """Everything but ignored and oversized files and by-products. Submodules stay as in `start`."""
    if not (git.cwd / ".git").exists():
        raise WorkspaceError(f"{git.cwd} is no longer a git worktree.")
    with git.scratch_index() as scratch:
        added, large = stage_the_rest(scratch)
        added.raise_if_disk_full(git.cwd)
        tree = scratch("write-tree")
        changed = git.changed_files(start, tree)
        known = byproducts(git)
        not_work = [file for file in changed if is_among(file, known)]
        # Such a link names a commit that exists only inside this worktree.
        links = [f for f in changed if f.new_mode == SUBMODULE_MODE and not is_among(f, known)]
        exposed = stored_in_the_clear(git, [f for f in changed if not is_among(f, known)])
        if reverted := [*not_work, *links, *exposed]:
            scratch.set_entries((file.old_mode, file.old_blob, file.path) for file in reverted)
            tree = scratch("write-tree")
    unsaved = {file.path for file in links} | {
        path
        for path, commit in submodules(git, tree).items()
        if _has_work(git.at(git.cwd / path), commit)
    }
    gaps = []
    if unsaved:
        names = listing(sorted(unsaved))
        gaps.append(f"Work inside a nested repository is not part of the change: {names}.")
    if large := work_among(git, large, known):
        gaps.append(f"A file {TOO_LARGE} is not part of the change: {listing(large)}.")
    if exposed:
        names = listing([file.path for file in exposed])
        gaps.append(f"What git would have to encrypt is not part of the change: {names}.")
    if added.code and not unsaved:
        gaps.append(f"Git could not save everything: {one_line(added.complaint, 300)}")
    return Capture(tree, " ".join(gaps) or None)


def _has_work(submodule: Git, commit: str) -> bool:
    if not submodule.is_repository:
        return False
    status = submodule.attempt("status", "--porcelain", "--ignore-submodules=dirty").text
    inner = submodules(submodule, "HEAD") if (head := submodule.resolve("HEAD")) else {}
    has_inner = (_has_work(submodule.at(submodule.cwd / path), inner[path]) for path in inner)
    return bool(status) or head != commit or any(has_inner)


def save_work(git: Git, run: Run, origin: Origin) -> None:
    """Bring `run.change` up to date with the run's worktree."""
    if run.worktree:
        captured = capture(git.at(Path(run.worktree)), origin.start)
    elif run.change is None and origin.start != origin.base:
        # A follow-up that never had a worktree still carries the work that it started from.
        captured = Capture(git.tree_of(origin.start))
    else:
        return
    run.change = record_change(git, run, origin, captured, run.change)


def record_change(
    git: Git, run: Run, origin: Origin, captured: Capture, earlier: Change | None
) -> Change | None:
    """Keep the tree at `refs/council/ID`. None if there is nothing to keep."""
    if earlier and git.tree_of(earlier.snapshot) == captured.tree:
        return earlier.model_copy(update={"incomplete": captured.incomplete})
    counts = git.names("diff-tree", "-r", "-z", "-M", "--numstat", origin.base, captured.tree)
    if not (counts or captured.incomplete or earlier):
        return None
    # Earlier snapshots stay reachable, so "what changed since" can always be shown.
    parent = earlier.snapshot if earlier else origin.start
    snapshot = git.commit_of(captured.tree, parent, message=f"Council snapshot of {run.id}")
    git("update-ref", f"refs/council/{run.id}", snapshot)
    change = earlier or Change(snapshot=snapshot, files=[], added=0, removed=0)
    files, added, removed, fields = [], 0, 0, iter(counts)
    for entry in fields:
        plus, minus, path = entry.split("\t", 2)
        if not path:  # A rename: the old name, then the new.
            _, path = next(fields), next(fields)
        files.append(encodable(path))
        added, removed = added + int(plus.strip("-") or 0), removed + int(minus.strip("-") or 0)
    update = {"snapshot": snapshot, "files": files, "added": added, "removed": removed}
    update["flags"] = flags_for(git, origin.base, captured.tree, run.check or "")
    return change.model_copy(update=update | {"incomplete": captured.incomplete})
