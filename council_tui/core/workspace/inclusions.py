"""`.worktreeinclude`: ignored files, such as `.env`, that a worktree cannot do without."""

import os
import shutil
from pathlib import Path

from council_tui.core.domain.errors import WorkspaceError
from council_tui.core.workspace.byproducts import keep_out
from council_tui.core.workspace.git import Git

_LIST = ".worktreeinclude"
_MAX_FILES, _MAX_BYTES = 10_000, 512 * 1024 * 1024


def included_files(checkout: Git) -> list[str]:
    """Those that the checkout's own list matches, and that git ignores."""
    if not (checkout.cwd / _LIST).is_file():
        return []
    listed = checkout.raw("ls-files", "-z", "--others", "--ignored", f"--exclude-from={_LIST}")
    ignored = checkout.attempt("check-ignore", "-z", "--stdin", stdin=listed).text
    # A name that ends in a slash is a nested repository.
    names = [name for name in ignored.split("\0")[:-1] if not name.endswith("/")]
    sizes = ((checkout.cwd / name).lstat().st_size for name in names)
    if len(names) > _MAX_FILES or sum(sizes) > _MAX_BYTES:
        raise WorkspaceError(
            f"{_LIST} matches over {_MAX_FILES:,} files or 512 MiB. Narrow it, and leave "
            "dependencies to security.workspaceProvisioning."
        )
    return names


def copy_in(checkout: Path, worktree: Git, names: list[str]) -> None:
    """A file that the worktree has, or that a link there would send elsewhere, is left alone."""
    free = [name for name in names if _is_free(worktree.cwd / name)]
    keep_out(worktree, free)
    for name in free:
        try:
            (worktree.cwd / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(checkout / name, worktree.cwd / name, follow_symlinks=False)
        except OSError as error:
            cause = error.strerror or error
            raise WorkspaceError(f"{name}, from {_LIST}, cannot be copied: {cause}.") from None


def _is_free(target: Path) -> bool:
    return Path(os.path.realpath(target)) == target and not os.path.lexists(target)
