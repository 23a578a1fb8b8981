"""Bringing Pi's providers onto the roster: `Council.pi`. `Council.setup` saves what is chosen."""

import asyncio
import subprocess
from collections.abc import Mapping

from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.key_redaction import KeyGuard
from council_tui.core.providers.pi.offers import PiProvider, offers
from council_tui.core.providers.pi.settings import read_files
from council_tui.core.providers.roster.endpoints import Endpoint
from council_tui.core.store import platform
from council_tui.core.store.environment import pi_folder

_COMMAND_SECONDS = 10


class PiImport:
    def __init__(self, environ: Mapping[str, str], guard: KeyGuard) -> None:
        self._environ, self._guard = environ, guard

    def is_set_up(self) -> bool:
        folder = pi_folder(self._environ)
        return any((folder / name).is_file() for name in ("models.json", "auth.json"))

    async def providers(self) -> list[PiProvider]:
        """It contacts nobody and runs no key command."""
        files = await asyncio.to_thread(read_files, pi_folder(self._environ))
        return await offers(files, self._guard.without_keys(self._environ))

    async def unlock(self, provider: PiProvider) -> Endpoint:
        """Its endpoint, with the key that its `key_command` prints. Ask the user first."""
        endpoint, command = provider.endpoint, provider.key_command
        if endpoint is None:
            raise CouncilError(f"{provider.name} cannot be imported. {provider.note}")
        if command is None or endpoint.format == "pi":
            return endpoint
        key = await asyncio.to_thread(self._output_of, command)
        self._guard.learn([key])
        return endpoint.model_copy(update={"api_key": key})

    def _output_of(self, command: str) -> str:
        """Neither stream is ever shown, since either may hold the key."""
        try:
            with subprocess.Popen(
                platform.shell_argv(command, self._environ),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=self._guard.without_keys(self._environ),
                start_new_session=True,
            ) as process:
                try:
                    printed = process.communicate(timeout=_COMMAND_SECONDS)[0]
                finally:
                    platform.stop_process_group(process.pid, force=True)
            fault = f"ended with exit code {process.returncode}" if process.returncode else None
            if not fault and (key := printed.decode(errors="replace").strip()):
                return key
        except subprocess.TimeoutExpired:
            fault = f"took over {_COMMAND_SECONDS} s"
        except (OSError, ValueError):
            fault = "could not be started"
        raise CouncilError(
            f"The key command {fault or 'printed nothing'}. Try it in a shell first."
        )
