"""Pointing a worktree at its repository again, once that has moved. It blocks."""

import os
from contextlib import suppress
from pathlib import Path

from council_tui.core.store.files import write_atomically
from council_tui.core.workspace.side_folder import SideFolder

_SHARED_OBJECTS = "objects/info/alternates"


def relink(worktree: Path, old_top: Path, new_top: Path) -> None:
    """Not with `git worktree repair`, which would obey a `.git` that a command has rewritten."""
    side, (old, new) = SideFolder(worktree).path, map(os.fsencode, (f"{old_top}/", f"{new_top}/"))
    links = [worktree / ".git", *side.glob("git-*"), *side.glob(f"git-*/{_SHARED_OBJECTS}")]
    if (worktree / ".gitmodules").exists() and not side.exists():
        # It was made when a submodule's git folder was kept in the worktree.
        links += worktree.glob(f"**/.git/{_SHARED_OBJECTS}")
    for link in links:
        with suppress(FileNotFoundError, NotADirectoryError):
            if link.is_file() and link.resolve() == link:
                text = link.read_bytes()
                prefix = b"gitdir: " if text.startswith(b"gitdir: ") else b""
                target = text.removeprefix(prefix)
                # The new folder may be inside the old one, and the link mended already.
                is_mended = new.startswith(old) and target.startswith(new)
                if target.startswith(old) and not is_mended:
                    write_atomically(link, prefix + new + target.removeprefix(old), sync=True)
