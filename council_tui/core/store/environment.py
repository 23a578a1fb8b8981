"""The environment that one Council works in, and the folders and programs that it names.

`Council` settles one mapping and passes it down. The rest of the core reads only that, so that
several Councils can share a process. Ruff's banned-api rule holds it to this.
"""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from council_tui.core.domain.errors import ConfigError

_HOME = "USERPROFILE" if sys.platform == "win32" else "HOME"
# What git, its hooks and the network need to know of the machine. None is a setting of Council's.
_MACHINE = (
    r"PATH|HOME|USER|USERNAME|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|TEMP|TMP|XDG_\w+"
    r"|GIT_\w+|EMAIL|GNUPGHOME|SSH_AUTH_SOCK|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)"
    r"|USERPROFILE|(LOCAL)?APPDATA|SYSTEM(ROOT|DRIVE)|COMSPEC|PATHEXT"
)


def whole_environment(
    given: Mapping[str, str] | None, process: Mapping[str, str]
) -> dict[str, str]:
    """A mapping with no PATH or no home is only settings, so it gets the machine's variables."""
    if given is None or given.keys() >= {"PATH", _HOME}:
        return dict(process if given is None else given)
    # In any letter case, since `http_proxy` would outrank a given `HTTP_PROXY`.
    named = {name.upper() for name in given}
    kept = (n for n in process if n.upper() not in named and describes_the_machine(n))
    return {**{name: process[name] for name in kept}, **given}


def describes_the_machine(name: str) -> bool:
    return re.fullmatch(_MACHINE, name.upper()) is not None


def home_folder(environ: Mapping[str, str]) -> Path:
    if named := environ.get(_HOME):
        return Path(named)
    # No variable names it, so the system is asked. A container's user may have no home at all.
    found = Path(os.path.expanduser("~"))  # noqa: PTH111, TID251
    return found if found.is_absolute() else Path("/nonexistent")


def expand_home(path: str | Path, home: Path) -> Path:
    first, *rest = Path(path).parts or [""]
    if not first.startswith("~"):
        return Path(path)
    # For `~name` it reads the system's list of users, and no variable.
    start = home if first == "~" else Path(os.path.expanduser(first))  # noqa: PTH111, TID251
    if str(start) == first:
        raise ConfigError(f"The ~ in {path} is nobody's home. Write the path in full.")
    return start.joinpath(*rest)


def pi_folder(environ: Mapping[str, str]) -> Path:
    named = environ.get("PI_CODING_AGENT_DIR", "").strip()
    return expand_home(named or "~/.pi/agent", home_folder(environ)).absolute()


def temporary_directory(environ: Mapping[str, str]) -> Path:
    """The first of the usual places that can be written to."""
    places = [*filter(None, map(environ.get, ("TMPDIR", "TEMP", "TMP"))), "/tmp", "/var/tmp"]
    usable = (each for each in places if os.access(f"{each}/.", os.W_OK | os.X_OK))
    return Path(next(usable, "/tmp")).resolve()


def find_program(name: str, environ: Mapping[str, str]) -> str | None:
    return shutil.which(name, path=environ.get("PATH", os.defpath))  # noqa: TID251
