"""Bounds as arguments for bubblewrap, on Linux."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from council_tui.core.workspace.sandbox.bounds import Access, Bounds

PROGRAM = "bwrap"
_TMP = Path("/tmp").resolve()
# Not /tmp itself, where a folder that leads to the worktree may have a name that a tool wants.
_PRIVATE = _TMP / "council-tmp"
_UNSEEN = (Access.HIDDEN, Access.SHARED)


def arguments(bounds: Bounds, cwd: Path) -> list[str]:
    """The launcher has taken the terminal away, so the command can stay in its process group."""
    words: list[str | Path] = ["--unshare-all", "--cap-drop", "ALL", "--die-with-parent"]
    words += ["--share-net"] * bounds.network + ["--as-pid-1"] * bounds.as_init
    words += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    emptied: list[Path] = []
    for path, access in bounds.outermost_first():
        is_moot = access in _UNSEEN and bounds.access_to(path.parent) in _UNSEEN
        if is_moot or not os.path.exists(source := bounds.source_of(path)):  # noqa: PTH110
            continue
        first = next((each for each in path.parents if each.parent == _TMP), None)
        if first and first not in emptied and bounds.access_to(first) in _UNSEEN:
            # A mount point cannot be swapped for a link, which the next start would follow.
            words += ["--tmpfs", first]
            emptied.append(first)
        if path == _TMP and access is Access.SHARED:
            words += ["--bind", bounds.scratch / "shared", _TMP]
            words += ["--bind", bounds.scratch / "private", _PRIVATE]
        elif layer := bounds.layers.get(path):
            words += ["--overlay-src", source, "--overlay", layer / "upper", layer / "work", path]
        elif access is Access.THROWAWAY:
            words += ["--overlay-src", path, "--tmp-overlay", path]
        elif access not in _UNSEEN:
            words += ["--bind" if access is Access.WRITE else "--ro-bind", source, path]
        elif source.is_dir():
            words += ["--tmpfs", path]
            emptied.append(path)
        else:
            words += ["--ro-bind", bounds.stand_in, path]
    for socket in sorted(set(_sockets())):
        # A read-only mount does not stop a connection.
        if bounds.access_to(socket) is Access.READ and bounds.source_of(socket) == socket:
            words += ["--ro-bind", bounds.stand_in, socket]
    # Last, since mount points had to be made in them. A write there should fail, not vanish.
    words += [word for path in emptied for word in ("--remount-ro", path)]
    return [*map(str, words), "--chdir", str(cwd), "--"]


def scratch_inside(bounds: Bounds) -> Path:
    return _PRIVATE


def _sockets() -> Iterator[Path]:
    """The socket files that something on the machine has open."""
    with suppress(OSError):
        for line in Path("/proc/net/unix").read_bytes().splitlines():
            name = line.split(maxsplit=7)[-1]
            if name.startswith(b"/") and not name.startswith(b"/dev/"):
                with suppress(OSError):
                    if (path := Path(os.path.realpath(os.fsdecode(name)))).is_socket():
                        yield path
