"""What a test can see of a checkout, without any of Council's code."""

import os

import pytest

from council_tui.core import MergeRefusedError

LINES = "".join(f"line {number}\n" for number in range(30))


def files_in(root):
    """Path to (kind, content) for everything outside .git."""
    found = {}
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (root / folder / name for name in names if name != ".git"):
            if path.is_symlink():
                entry = "link", os.fsencode(path.readlink())
            else:
                entry = "script" if path.stat().st_mode & 0o100 else "file", path.read_bytes()
            found[path.relative_to(root).as_posix()] = entry
    return found


def state_of(repo):
    index = repo.git("ls-files", "--stage")
    return repo.git("rev-parse", "HEAD"), index, files_in(repo.path)


def worktree_count(repo):
    return repo.git("worktree", "list", "--porcelain").count("worktree ")


async def refusal(repo, attempt, obstacle, says=None):
    """Await something that must be refused, and must leave the checkout exactly as it was."""
    before = state_of(repo)
    with pytest.raises(MergeRefusedError, match=says) as caught:
        await attempt
    assert caught.value.obstacle == obstacle
    assert state_of(repo) == before
    return caught.value
