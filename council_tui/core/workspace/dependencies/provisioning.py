"""Installing a project's dependencies in a fresh worktree."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from council_tui.core.domain.config import Provisioning, Security
from council_tui.core.domain.errors import WorkspaceError
from council_tui.core.domain.record import new_id
from council_tui.core.domain.results import Provisioned
from council_tui.core.domain.sandbox_grants import Grants
from council_tui.core.domain.text import clean
from council_tui.core.store.slots import Slots
from council_tui.core.workspace.command_variables import SHARED_BUILD_VARIABLES
from council_tui.core.workspace.commands.launcher import Launcher
from council_tui.core.workspace.dependencies import installers
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.sandbox.sandbox import Sandbox

# Download caches may be shared between worktrees. What these name may not.
_BUILD_FOLDERS = (*SHARED_BUILD_VARIABLES, "VIRTUAL_ENV")


def will_install(folder: Path, settings: Provisioning) -> bool:
    if settings.mode == "none" or settings.strategy == "in-place":
        return False
    if settings.mode == "custom":
        return bool(settings.command)
    is_left = settings.strategy == "as-code" and installers.as_code_advice(folder)
    return not is_left and installers.installer_for(folder) is not None


class Provisioner:
    def __init__(
        self, git: Git, launcher: Launcher, sandbox: Sandbox, data_directory: Path
    ) -> None:
        self._git, self._launcher, self._sandbox = git, launcher, sandbox
        self._slots = Slots(data_directory / "slots" / "installs")

    async def provision(self, folder: Path, security: Security) -> Provisioned:
        """A failure is part of the record, never raised: the expert may manage without."""
        settings = security.workspace_provisioning
        if settings.mode == "none" or settings.strategy == "in-place":
            return Provisioned(status="skipped")
        if settings.mode == "custom":
            if not settings.command:
                return Provisioned(status="failed", detail="The custom mode has no command.")
            return await self._install(folder, security, settings.command)
        if settings.strategy == "as-code" and (advice := installers.as_code_advice(folder)):
            return Provisioned(status="skipped", detail=advice)
        if (installer := installers.installer_for(folder)) is None:
            return Provisioned(status="skipped", detail=installers.advice_for(folder))
        record = await self._install(folder, security, installer.command.split(), installer)
        record.package_manager = installer.package_manager
        record.script_suppression = installer.script_suppression
        return record

    async def _install(
        self,
        folder: Path,
        security: Security,
        argv: Sequence[str],
        installer: installers.Installer | None = None,
    ) -> Provisioned:
        settings = security.workspace_provisioning
        manager = installer.package_manager if installer else ""
        scrubbed = settings.scrub_env and settings.runtime_env == "isolated"
        # It may fetch a dependency with git, and the user's own login.
        gits = (name for name in self._launcher.environment() if name.startswith("GIT_"))
        own = self._launcher.environment(scrubbed=scrubbed, passing=[*security.pass_env, *gits])
        variables = {name: own[name] for name in own if name not in _BUILD_FOLDERS}
        variables |= installer.variables if installer else {}
        record = Provisioned(status="failed", command=self._git.guard.redact(shlex.join(argv)))
        turn = await self._slots.acquire("install", new_id("turn"), settings.max_concurrent)
        try:
            seconds = settings.timeout_ms / 1000
            opened = self._sandbox.session(
                folder, security, Grants(network=True), command=shlex.join(argv), installer=manager
            )
            async with opened as session:
                ended = await self._launcher.run(
                    argv,
                    folder,
                    seconds,
                    environment=variables,
                    session=session,
                    limits=security.command_limits,
                )
        except WorkspaceError as error:
            record.detail = f"{error}."
            return record
        finally:
            turn.release()
        record.duration_ms = ended.duration_ms
        if ended.exit_code == 0:
            record.status = "ready"
        else:
            how = ended.stopped or f"exited with {ended.exit_code}"
            record.detail = (
                f"`{record.command}` {how}. {clean(ended.output).strip()[-500:]}".strip()
            )
        return record


def risks_of(record: Provisioned) -> list[str]:
    risks = [f"Dependencies were not installed: {record.detail}"] * (record.status == "failed")
    if record.duration_ms is not None and record.script_suppression in (
        "unavailable",
        "unverified",
    ):
        risks.append(f"Code from packages may have run during `{record.command}`.")
    return risks
