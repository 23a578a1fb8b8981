"""A sandbox's policy as arguments for Landlock, on a Linux where bubblewrap cannot work."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from council_tui.core.workspace.sandbox import landlock_launcher
from council_tui.core.workspace.sandbox.policy import UNSEEN, Access, SandboxPolicy

NAME, MOUNTS = "Landlock", False
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx")


def program(environ: Mapping[str, str]) -> str | None:
    # Before version 3 a command could empty any file.
    return os.path.realpath(sys.executable) if landlock_launcher.version() >= 3 else None


def gaps() -> list[str]:
    version = landlock_launcher.version()
    return [
        *["use the network"] * (not landlock_launcher.can_close_the_network()),
        *["reach local sockets, such as Docker's and your desktop's"] * (version < 9),
        *["signal your other programs"] * (version < 6),
    ]


def arguments(policy: SandboxPolicy, cwd: Path) -> list[str]:
    listed: list[str] = []
    read, write = ["/proc"], [f"/dev/{name}" for name in _DEVICES]
    for path, access in policy.outermost_first():
        if access is Access.WRITE:
            write.append(str(path))
        elif access not in UNSEEN:
            read += map(str, _without_hidden(policy, policy.sources.get(path, path)))
            listed += [str(path)] * (path not in policy.sources and path.is_dir())
    write.append(str(policy.scratch))
    plan = {"list": listed, "read": read, "write": write, "network": policy.network}
    return ["-I", "-S", landlock_launcher.__file__, json.dumps(plan), str(cwd)]


def scratch_inside(policy: SandboxPolicy) -> Path:
    return policy.scratch / "private"


def _without_hidden(policy: SandboxPolicy, folder: Path) -> Iterator[Path]:
    """Landlock cannot take back part of a folder, so one with a hidden part is given in pieces."""
    closed = {
        path
        for path, access in policy.rules.items()
        if (access in UNSEEN or path in policy.sources) and folder in path.parents
        if os.path.lexists(path)
    }
    if not closed:
        yield folder
        return
    with suppress(OSError):
        for child in folder.iterdir():
            if child not in closed and not child.is_symlink():
                yield from _without_hidden(policy, child)
