"""Copying from the checkout into a worktree, so that the copy works there. Every call blocks."""

import filecmp
import os
import shutil
from collections import defaultdict
from contextlib import suppress
from itertools import islice
from pathlib import Path

from council_tui.core.store import platform
from council_tui.core.store.bounded_read import MIB
from council_tui.core.workspace.borrowing_rules import Borrowed, is_private
from council_tui.core.workspace.exact_paths import entries_in
from council_tui.core.workspace.git.command import Git

# A build folder is searched this far for files that stay out, nearest the top first.
_SEARCHED_ENTRIES = 20_000
# Entries and bytes. Builds often remove their output folder, which an overlay does not allow.
_SMALL = {"build": (5000, 128 * MIB), "generated": (5000, 128 * MIB)}
_SMALL_OTHERWISE = 200, 16 * MIB
_SCRIPT_BYTES = 256 * 1024


def fits(folder: Path, most_entries: float, most_bytes: int) -> bool:
    for count, entry in enumerate(entries_in(folder), 1):
        with suppress(OSError):
            most_bytes -= entry.stat(follow_symlinks=False).st_size
        if count > most_entries or most_bytes < 0:
            return False
    return True


def is_small(checkout: Path, item: Borrowed) -> bool:
    return fits(checkout / item.path, *_SMALL.get(item.kind, _SMALL_OTHERWISE))


def private_files(checkout: Git, item: Borrowed) -> list[Path]:
    """From the folder's top. Deeper among dependencies, such names are a package's own files."""
    folder, found = checkout.cwd / item.path, []
    for entry in islice(entries_in(folder), _SEARCHED_ENTRIES):
        if item.kind in ("dependencies", "toolchain") and Path(entry.path).parent != folder:
            break
        if is_private(entry.name) and not entry.is_dir(follow_symlinks=False):
            found.append(Path(entry.path))
    tracked = defaultdict(list)
    for name in checkout.names("ls-files", "-z") if found else ():
        tracked[name.rpartition("/")[2]].append(checkout.cwd / name)

    def is_committed(file: Path) -> bool:
        """A build often copies resources."""
        with suppress(OSError):
            return any(filecmp.cmp(file, each, shallow=False) for each in tracked[file.name])
        return False

    return [file.relative_to(folder) for file in found if not is_committed(file)]


def copy_item(git: Git, worktree: Path, item: Borrowed, shown_at: Path) -> None:
    """`shown_at` is where commands will see the worktree."""
    checkout = git.cwd
    source, copy = checkout / item.path, worktree / item.path
    copy.parent.mkdir(parents=True, exist_ok=True)
    if not item.is_folder:
        shutil.copy2(source, copy, follow_symlinks=False)
        if copy.is_symlink():
            _relink(copy, source, checkout, shown_at)
        return
    platform.copy_folder(source, copy, git.environ)
    for name in private_files(git, item):
        (copy / name).unlink(missing_ok=True)
    if shown_at == checkout:
        return
    for entry in entries_in(copy):
        if entry.is_symlink():
            inner = Path(entry.path).relative_to(copy)
            _relink(copy / inner, source / inner, checkout, shown_at)
        elif _may_name_its_place(entry):
            _repoint(Path(entry.path), checkout, shown_at)


def _relink(link: Path, original: Path, checkout: Path, shown_at: Path) -> None:
    """A link into the checkout leads into the worktree, and any other where it did before."""
    given = link.readlink()
    target = Path(os.path.normpath(original.parent / given))
    if target.is_relative_to(checkout):
        target = shown_at / target.relative_to(checkout) if given.is_absolute() else given
    if target != given:
        link.unlink()
        link.symlink_to(target)


def _may_name_its_place(entry: os.DirEntry[str]) -> bool:
    """Launcher scripts and editable installs hold the full path that they were made at."""
    is_script = entry.path.removesuffix(entry.name).endswith(("/bin/", "/.bin/"))
    is_editable = entry.name.endswith((".pth", ".egg-link", "direct_url.json", "pyvenv.cfg"))
    is_hook = entry.name.endswith(".py") and "editable" in entry.name
    is_candidate = (is_script or is_editable or is_hook) and entry.is_file(follow_symlinks=False)
    return is_candidate and entry.stat().st_size <= _SCRIPT_BYTES


def _repoint(file: Path, checkout: Path, worktree: Path) -> None:
    old, new, text = os.fsencode(checkout), os.fsencode(worktree), file.read_bytes()
    if old not in text or b"\0" in text:
        return
    pieces = text.split(old)
    # A neighbour's name may begin as the checkout's does.
    moved = pieces[0] + b"".join(
        (new if piece[:1] in b"/'\":\r\n " else old) + piece for piece in pieces[1:]
    )
    mode = file.stat().st_mode
    file.unlink()
    file.write_bytes(moved)
    file.chmod(mode)
