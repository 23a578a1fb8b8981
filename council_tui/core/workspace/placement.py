"""Where experts may work, and whether a writer gets a worktree there."""

from dataclasses import dataclass
from pathlib import Path

from council_tui.core.domain.config import Security
from council_tui.core.domain.inspection import Isolation
from council_tui.core.domain.text import listing
from council_tui.core.store.paths import Paths, expand_home
from council_tui.core.workspace.checkout import Checkout


@dataclass(frozen=True)
class Placement:
    isolation: Isolation
    # Why no expert can write, if so.
    obstacle: str | None = None


def placement(security: Security, checkout: Checkout) -> Placement:
    strategy = security.workspace_strategy
    if strategy == "read-only":
        return Placement("none", 'security.workspaceStrategy is "read-only".')
    if strategy != "bounded-in-place" and checkout.obstacle is None:
        return Placement("git-worktree")
    if strategy != "git-worktree" and security.allow_in_place_mutations:
        return Placement("bounded-workspace")
    if strategy == "bounded-in-place":
        return Placement("none", '"bounded-in-place" needs security.allowInPlaceMutations.')
    return Placement("none", checkout.obstacle)


def trespass(security: Security, start: Paths, folder: Path, *, exists: bool = True) -> str | None:
    """Why no expert may work in `folder`, a real path. `start` is where Council was started."""
    given = security.allowed_workspace_roots
    roots = [(start.top / expand_home(root)).resolve() for root in given] or [start.top]
    if exists and not folder.is_dir():
        return f"The workspace {folder} is not a folder."
    if any(folder.is_relative_to(root) for root in roots):
        return None
    return (
        f"The workspace {folder} is not inside {listing([str(root) for root in roots])}. "
        "Add it to security.allowedWorkspaceRoots."
    )
