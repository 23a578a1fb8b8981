"""Which test command is the check."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from council_tui.core.domain.config import Config, Provisioning, Security
from council_tui.core.domain.roles import RoleId
from council_tui.core.domain.runs import Run
from council_tui.core.domain.sandbox import Grants
from council_tui.core.workspace.dependencies.installers import NODE_MANAGERS


@dataclass(frozen=True)
class Step:
    # A shell line, or an argv.
    command: str | Sequence[str]
    # The script in package.json without which it is not run.
    script: str | None = None

    def __str__(self) -> str:
        return self.command if isinstance(self.command, str) else shlex.join(self.command)


_NODE_STEPS = Step(("npm", "run", "typecheck"), "typecheck"), Step(("npm", "test"), "test")


@dataclass(frozen=True)
class Check:
    steps: Sequence[Step]
    security: Security
    grants: Grants = Grants()  # noqa: RUF009
    # A shorter time limit for each step than the settings give.
    limit_ms: int | None = None

    @classmethod
    def of(cls, run: Run, config: Config) -> "Check | None":
        installed, grants = run.provisioning, Grants.named(run.grants)
        if check := cls.given(run.check, config, grants):
            return check
        if installed and installed.status == "ready" and installed.package_manager in NODE_MANAGERS:
            return cls(_NODE_STEPS, config.security, grants)
        return None

    @classmethod
    def before_work(cls, command: str | None, config: Config, role: RoleId) -> "Check | None":
        """As a writer's will be, unless it is granted more as it works."""
        network = "network" in config.security.tool_grants.get(role, ())
        return cls.given(command, config, Grants(network))

    @classmethod
    def given(cls, command: str | None, config: Config, grants: Grants) -> "Check | None":
        chosen = command or config.security.workspace_provisioning.verify_command
        return cls([Step(chosen)], config.security, grants) if chosen else None

    @property
    def network(self) -> bool:
        return self.grants.network

    @property
    def settings(self) -> Provisioning:
        return self.security.workspace_provisioning

    def __str__(self) -> str:
        return " && ".join(map(str, self.steps))
