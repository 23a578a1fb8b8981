"""Bounds as arguments for sandbox-exec, on macOS."""

from pathlib import Path

from council_tui.core.workspace.sandbox.bounds import Access, Bounds

PROGRAM = "/usr/bin/sandbox-exec"

# The last rule that matches decides.
_START = """(version 1)
(allow default)
(deny file-write*)
(allow file-write* (literal "/dev/null" "/dev/zero" "/dev/ptmx") (subpath "/dev/fd"))
(deny signal)
(allow signal (target same-sandbox))
(deny appleevent-send)
(deny lsopen)
(deny network*)
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"""
_NETWORK = """(allow network-outbound (remote ip))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))"""
_SEEN = "(allow file-read-data {0})"
_RULES = {
    Access.READ: f"{_SEEN} (deny file-write* {{0}})",
    Access.WRITE: f"{_SEEN} (allow file-write* network* {{0}})",
    Access.HIDDEN: "(deny file-read-data file-write* {0})",
}


def arguments(bounds: Bounds, cwd: Path) -> list[str]:
    """Paths go in as parameters, so that none is ever read as part of the profile."""
    profile, parameters = [_START, *[_NETWORK] * bounds.network], []
    for number, (path, access) in enumerate(
        [*bounds.outermost_first(), (bounds.scratch, Access.WRITE)]
    ):
        if access in _RULES:
            profile.append(_RULES[access].format(f'(subpath (param "P{number}"))'))
            parameters += ["-D", f"P{number}={path}"]
    return ["-p", "\n".join(profile), *parameters, "--"]


def scratch_inside(bounds: Bounds) -> Path:
    return bounds.scratch / "private"
