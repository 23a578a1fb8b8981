"""`.worktreeinclude`: ignored files, such as `.env`, that a worktree cannot do without."""

import filecmp
import os
import shutil
from contextlib import suppress
from pathlib import Path

from council_tui.core.domain.config import Config
from council_tui.core.domain.errors import WorkspaceError
from council_tui.core.store.bounded import MIB, TYPED_MIB, read_bounded
from council_tui.core.store.paths import Paths
from council_tui.core.workspace.byproducts import keep_out, kept_out
from council_tui.core.workspace.git import Git

_LIST = ".worktreeinclude"
_MAX_FILES, _MAX_BYTES = 10_000, 512 * 1024 * 1024


def included_files(checkout: Git) -> list[str]:
    """Those that the checkout's own list matches, and that git ignores."""
    if not (checkout.cwd / _LIST).is_file():
        return []
    if (checkout.cwd / _LIST).stat().st_size > TYPED_MIB * MIB:
        raise WorkspaceError(f"{_LIST} is larger than {TYPED_MIB} MiB. Shorten it with patterns.")
    listed = checkout.raw("ls-files", "-z", "--others", "--ignored", f"--exclude-from={_LIST}")
    ignored = checkout.attempt("check-ignore", "-z", "--stdin", stdin=listed).text
    names = [name for name in ignored.split("\0")[:-1] if (checkout.cwd / name).is_file()]
    sizes = ((checkout.cwd / name).stat().st_size for name in names)
    if len(names) > _MAX_FILES or sum(sizes) > _MAX_BYTES:
        raise WorkspaceError(
            f"{_LIST} matches over {_MAX_FILES:,} files or 512 MiB. Narrow it, and leave "
            "dependencies to security.workspaceProvisioning."
        )
    return names


def copy_in(checkout: Path, worktree: Git, names: list[str]) -> None:
    """A file that the worktree has, or that a link there would send elsewhere, is left alone."""
    free = [name for name in names if _is_free(worktree.cwd / name)]
    for name in free:
        try:
            (worktree.cwd / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(checkout / name, worktree.cwd / name)
        except OSError as error:
            cause = error.strerror or error
            raise WorkspaceError(f"{name}, from {_LIST}, cannot be copied: {cause}.") from None
    # A name with a line break in it cannot be given to git this way.
    filled = [name for name in free if "\n" not in name and (worktree.cwd / name).stat().st_size]
    blobs = worktree(
        "hash-object", "--stdin-paths", stdin="".join(f"./{name}\n" for name in filled)
    )
    # What is committed anyway, as a template that was copied unchanged is, is no secret.
    committed = worktree("ls-tree", "-r", "--format=%(objectname)", "HEAD")
    keep_out(worktree, free, set(blobs.split()) - set(committed.split()))


def edited_inclusions(checkout: Path, worktree: Git) -> list[str]:
    names = kept_out(worktree)
    same, _, _ = filecmp.cmpfiles(checkout, worktree.cwd, names)
    return sorted(set(names) - set(same))


def _is_free(target: Path) -> bool:
    return Path(os.path.realpath(target)) == target and not os.path.lexists(target)


def missing_modules(paths: Paths, config: Config) -> str | None:
    """Said before any money is spent, since every attempt would fail its check."""
    if config.security.workspace_provisioning.mode != "none":
        return None
    with suppress(OSError):
        if b"node_modules" in read_bounded(paths.top / _LIST):
            return None
    if not (paths.cwd / "node_modules").is_dir():
        return None
    return (
        "Writers get no node_modules, so tests that need it will fail. List it in "
        '.worktreeinclude, or set security.workspaceProvisioning.mode to "auto".'
    )
