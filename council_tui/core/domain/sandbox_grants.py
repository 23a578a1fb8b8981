"""Whether commands are confined, and what to say when the sandbox has stopped one."""

import re
from collections.abc import Collection
from typing import NamedTuple

from council_tui.core.domain.config import SandboxMode
from council_tui.core.domain.record import Record
from council_tui.core.domain.roles import READ, VARIABLE

# Only the end of a command's output is read, where its errors are.
_TAIL = 4000
_OFFLINE = re.compile(
    r"network is unreachable|(could ?n.t|could not|unable to) (resolve|connect)|name resolution"
    r"|name or service not known|nodename nor servname|failed to lookup address|dial (tcp|udp)"
    r"|failed to connect|connection refused|unknownhostexception"
    r"|\b(EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED)\b",
    re.IGNORECASE,
)
_READ_ONLY = re.compile(
    r"read-only file system|\bEROFS\b|operation not permitted"
    r"|(create|touch|lock).{0,300}permission denied",
    re.IGNORECASE,
)

BRIEFING = (
    "Commands run in a sandbox. They see only the project and its toolchain, and can write only "
    "there and in $TMPDIR. Git can read but not add or commit, and the network takes a grant: ask "
    "with request_tool."
)
# What commands can do with no sandbox at all.
UNCONFINED = ("read and change all your files", "use the network")


class Grants(NamedTuple):
    """What commands get beyond the usual."""

    network: bool = False
    paths: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()

    @classmethod
    def named(cls, names: Collection[str]) -> "Grants":
        paths, variables = (
            tuple(sorted(name.removeprefix(kind) for name in names if name.startswith(kind)))
            for kind in (READ, VARIABLE)
        )
        return cls("network" in names, paths, variables)


def widens_the_sandbox(grant: str) -> bool:
    return grant == "network" or grant.startswith((READ, VARIABLE))


class SandboxState(Record):
    mode: SandboxMode
    active: bool
    # What confines commands.
    program: str | None = None
    # Why that is nothing, or not the best there is, and what would mend that.
    reason: str | None = None
    remedy: str | None = None
    # What commands can still do, and whether the user has agreed to that.
    open: list[str] | None = None
    agreed: bool | None = None

    @property
    def needs_consent(self) -> bool:
        return self.mode == "auto" and bool(self.open) and not self.agreed

    @property
    def exposure(self) -> str | None:
        """What is open, why, and the remedy."""
        if not self.open:
            return None
        can = f"{'could' if self.needs_consent else 'can'} {' and '.join(self.open)}"
        return f"Experts' commands and the check {can}, since {self.reason} {self.remedy}"

    @property
    def obstacle(self) -> str | None:
        """Why no command may run."""
        if self.mode == "required" and self.reason:
            return f'security.sandbox is "required", but {self.reason} {self.remedy}'
        if self.needs_consent:
            return f"{self.exposure} To run them as things are, use `council sandbox --agree`."
        return None

    @property
    def warning(self) -> str | None:
        if self.mode == "off":
            return f"Experts' commands and the check are not sandboxed: {self.reason}"
        return self.obstacle or self.exposure

    @property
    def drawback(self) -> str | None:
        """Of a second-best sandbox that leaves nothing open."""
        if self.active and self.reason and not self.warning:
            return f"It is {self.program}, since {self.reason} Tests cannot run their own servers."
        return None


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


def withheld_things(wanted: Collection[str]) -> str:
    """To follow "The sandbox withholds"."""
    grants = Grants.named(wanted)
    paths = (f"{each} (security.readPaths)" for each in grants.paths)
    return ", ".join([*paths, *(f"${each} (security.passEnv)" for each in grants.variables)])
