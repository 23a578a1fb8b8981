"""Taking out of a worktree on an old commit whatever would show what came after it."""

from pathlib import Path

from council_tui.core.store.files import make_folder, remove_folder
from council_tui.core.workspace.dependencies.borrowing import withhold
from council_tui.core.workspace.dependencies.installed_copies import refresh_installed_copies
from council_tui.core.workspace.dependencies.rebuilds import stale_in
from council_tui.core.workspace.git.checkout import paths_changed_since
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.side_folder import SideFolder, mark_deleted

# These have the project installed in them, and these its compiled sources.
_TOX = (".tox", ".nox")
_CACHES = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")


def seal(checkout: Git, worktree: Path, commit: str) -> None:
    """Before any command has run there. What it has borrowed was built from later code. Blocks."""
    side, changed = SideFolder(worktree), paths_changed_since(checkout, commit)
    make_folder(side.path)
    side.seal.touch()
    refresh_installed_copies(checkout.cwd, worktree, changed)
    items = side.borrowing().items
    later = {each.path for each in items if each.kind == "build" or each.path.endswith(_TOX)}
    later |= {each.item.path for each in stale_in(worktree, items, changed)}
    if later:
        withhold(worktree, later)
    borrowing = side.borrowing()
    for folder in (each.path for each in borrowing.items if each.path.endswith("node_modules")):
        is_overlaid = folder in borrowing.overlaid
        top = side.layer(folder) / "upper" if is_overlaid else worktree / folder
        for cache in (top / name for name in _CACHES if top.resolve() == top):
            remove_folder(cache)
            if is_overlaid:
                mark_deleted(cache)
