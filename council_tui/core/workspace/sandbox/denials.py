"""Which hidden path or withheld variable a command has failed for want of."""

import re
from collections.abc import Callable, Collection
from pathlib import Path

from council_tui.core.domain.roles import READ, VARIABLE
from council_tui.core.workspace.sandbox.policy import UNSEEN
from council_tui.core.workspace.sandbox.session import SandboxSession
from council_tui.core.workspace.sandbox.toolchains import real

_TAIL, _MOST, _LINES_BEFORE = 20_000, 3, 6
_MISSING = re.compile(
    r"no such file|not found|not exist|permission denied|operation not permitted|ENOENT|EACCES"
    r"|(cannot|can't|could ?n.t|could not|unable to|failed to) (open|access|find|read|load|stat)",
    re.IGNORECASE,
)
_PATH = re.compile(
    r"""["'‘`]([~/][^"'’`\n]{1,500})["'’`]|(?<![\w/.])([~/][^\s"'`:;,()<>|&]{1,500})"""
)
_NAME = re.compile(r"\b[A-Z][A-Z0-9_]{2,}\b")
_NAME_IN_COMMAND = re.compile(r"\$\{?(\w+)")
# Any session has these, and output that mentions one is hardly asking for it.
_ORDINARY = re.compile(r"PWD|OLDPWD|SHLVL|TERM|DEBUG|EDITOR|PAGER|MAIL|NAME|HOST(NAME)?|SSH_\w+")


def wanted_by(
    command: str,
    output: str,
    session: SandboxSession,
    withheld: Collection[str],
    may_be_granted: Callable[[Path], bool],
) -> list[str]:
    """The grants that might mend it. It blocks."""
    every = output[-_TAIL:].splitlines()
    # Some programs name the file first, and give the cause a few lines later.
    ends = [number for number, line in enumerate(every) if _MISSING.search(line)]
    lines = [line for end in ends for line in every[max(0, end - _LINES_BEFORE) : end + 1][::-1]]
    lines = [line for line in lines if _MISSING.search(line) or re.search(r"(?i)error|fail", line)]
    named = (a or b.rstrip(".") for line in lines for a, b in _PATH.findall(line))
    homes = re.escape(session.variables({}).get("HOME", "~"))
    paths = (
        re.sub(rf"^(~|{homes})(?=/)", lambda _: str(session.visible.home), each) for each in named
    )
    hidden = [
        f"{READ}{path}"
        for path in list(dict.fromkeys(paths))[:50]
        if path.isprintable() and Path(path).is_absolute()
        if session.policy.access_to(real(path)) in UNSEEN and may_be_granted(Path(path))
    ]
    names = (*_NAME_IN_COMMAND.findall(command), *_NAME.findall(output[-_TAIL:]))
    unset = [f"{VARIABLE}{n}" for n in names if n in withheld and not _ORDINARY.fullmatch(n)]
    return [*hidden[:_MOST], *list(dict.fromkeys(unset))[:_MOST]]
