"""Whether commands are confined, and what to say when the sandbox has stopped one."""

import re

from council_tui.core.domain.config import SandboxMode
from council_tui.core.domain.record import Record

# Only the end of a command's output is read, where its errors are.
_TAIL = 4000
_OFFLINE = re.compile(
    r"network is unreachable|(could ?n.t|could not|unable to) (resolve|connect)|name resolution"
    r"|name or service not known|nodename nor servname|failed to lookup address|dial (tcp|udp)"
    r"|failed to connect|connection refused|unknownhostexception"
    r"|\b(EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED)\b",
    re.IGNORECASE,
)
_READ_ONLY = re.compile(r"read-only file system|\bEROFS\b|operation not permitted", re.IGNORECASE)

BRIEFING = (
    "Commands run in a sandbox. They can write only there and in $TMPDIR, git can read but not "
    "add or commit, and the network takes a grant: ask with request_tool."
)


class SandboxState(Record):
    mode: SandboxMode
    active: bool
    # The program that confines commands, or why none does.
    program: str | None = None
    reason: str | None = None

    @property
    def obstacle(self) -> str | None:
        """Why no command may run."""
        if self.mode == "required" and not self.active:
            return f'security.sandbox is "required", but {self.reason}'
        return None

    @property
    def warning(self) -> str | None:
        if self.active or self.obstacle:
            return self.obstacle
        return f"Experts' commands and the check are not sandboxed: {self.reason}"


def advice_to_expert(output: str, *, online: bool) -> str | None:
    if not online and _OFFLINE.search(output[-_TAIL:]):
        return 'The sandbox has no network. If you need it, call request_tool for "network".'
    if _READ_ONLY.search(output[-_TAIL:]):
        return (
            "The sandbox lets you write only in the project folder and $TMPDIR, and no grant "
            "changes that. Git cannot add, commit or check out: just leave your files as they "
            "should be."
        )
    return None


def advice_on_check(output: str, *, online: bool) -> str | None:
    if not online and _OFFLINE.search(output[-_TAIL:]):
        return 'It had no network: a check gets it when its writer has the "network" grant.'
    if _READ_ONLY.search(output[-_TAIL:]):
        return "The sandbox lets it write only in the worktree and $TMPDIR."
    return None
