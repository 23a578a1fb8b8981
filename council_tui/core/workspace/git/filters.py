"""Settings that keep Council's git from running a worktree's files, which an expert wrote."""

import re
import shlex
from pathlib import Path

DRIVER_KEYS = r"^(filter\..*\.(clean|smudge|process)|merge\..*\.driver|diff\..*\.textconv)$"
# It runs nothing from its folder, and it looks there for the size of the file that it is given.
_LFS = re.compile(r"git[- ]lfs (clean|smudge|filter-process)( --skip)?( -- %f)?")


def settings_for_worktree(drivers: dict[str, str], checkout: Path) -> dict[str, str]:
    """Every filter starts in the checkout, so any script or module that it finds is the user's."""
    settings = {"core.fsmonitor": "false"}
    # Git expands % in a filter's command, unless it is a process.
    start = f"unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE; cd {shlex.quote(str(checkout))} || exit; "
    for key, command in drivers.items():
        if not key.startswith("filter."):
            settings[key] = "cat" if key.endswith(".textconv") else "false"
        elif command and not _LFS.fullmatch(command):
            prefix = start if key.endswith(".process") else start.replace("%", "%%")
            settings[key] = prefix + command
    return settings
