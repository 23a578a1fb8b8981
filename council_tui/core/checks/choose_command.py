"""Which test command is the check. These rules read no file."""

import hashlib
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from council_tui.core.domain.config import Config, Provisioning, Security
from council_tui.core.domain.key_redaction import KeyGuard
from council_tui.core.domain.results import Provisioned
from council_tui.core.domain.runs import Run
from council_tui.core.domain.sandbox_grants import Grants
from council_tui.core.domain.text import clip
from council_tui.core.workspace.dependencies.installers import NODE_MANAGERS

# "settings" is `verifyCommand`, and "node" is the scripts of a provisioned Node project.
Source = Literal["given", "settings", "confirmed", "node"]


@dataclass(frozen=True)
class Step:
    # A shell line, or an argv.
    command: str | Sequence[str]
    # The script in package.json without which it is not run.
    script: str | None = None

    def as_shown(self, guard: KeyGuard) -> str:
        """As its result names it."""
        return clip(guard.redact(str(self)), 1000)

    def __str__(self) -> str:
        return self.command if isinstance(self.command, str) else shlex.join(self.command)


_NODE_STEPS = Step(("npm", "run", "typecheck"), "typecheck"), Step(("npm", "test"), "test")


@dataclass(frozen=True)
class Check:
    """A test command, where it runs, and what it may use."""

    steps: Sequence[Step]
    security: Security
    source: Source = field(compare=False)
    # Relative to the top of the repository.
    subfolder: str = "."
    grants: Grants = Grants()  # noqa: RUF009
    # A shorter time limit for each step than the settings give.
    limit_ms: int | None = None
    # For a second look at some tests: a runner that can is asked to run only these.
    only: Sequence[str] = ()
    # To see past tests that already fail: a runner that can is asked not to stop at a failure.
    keeps_going: bool = False

    @property
    def network(self) -> bool:
        return self.grants.network

    @property
    def settings(self) -> Provisioning:
        return self.security.workspace_provisioning

    @property
    def id(self) -> str:
        """It differs if the command does, or any setting that could change its result."""
        security = self.security
        allowed = self.grants, security.sandbox, security.read_paths, security.pass_env
        # `verifyCommand` is either the command itself, or outranked by it.
        unrelated = {"verify_command", "max_concurrent", "removal_timeout_ms"}
        settings = self.settings.model_dump(exclude=unrelated), security.command_limits
        inputs = repr((str(self), self.subfolder, allowed, settings))
        return hashlib.sha256(inputs.encode()).hexdigest()[:32]

    def __str__(self) -> str:
        return " && ".join(map(str, self.steps))


def resolve_check(
    given: str | None, config: Config, confirmed: str | None, provisioned: Provisioned | None
) -> Check | None:
    """The first of these that exists. An empty command is none."""
    security = config.security
    if given:
        return Check([Step(given)], security, "given")
    if argv := security.workspace_provisioning.verify_command:
        return Check([Step(argv)], security, "settings")
    if confirmed:
        return Check([Step(confirmed)], security, "confirmed")
    is_installed = provisioned is not None and provisioned.status == "ready"
    if provisioned and is_installed and provisioned.package_manager in NODE_MANAGERS:
        return Check(_NODE_STEPS, security, "node")
    return None


def check_of(run: Run, config: Config, confirmed: str | None = None) -> Check | None:
    """A run's check, with its grants. Without `confirmed`, it is the one that the run began with.

    A confirmed check gives way to one that was confirmed later, but not to the choice of none.
    """
    given, earlier = (None, run.check) if run.check_is_confirmed else (run.check, None)
    check = resolve_check(given, config, confirmed or earlier, run.provisioning)
    return check and replace(check, subfolder=run.subfolder, grants=Grants.named(run.grants))
