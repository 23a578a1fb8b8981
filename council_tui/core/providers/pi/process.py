"""One Pi in RPC mode, with Council's bridge loaded and everything of its own switched off."""

import asyncio
import json
from collections.abc import AsyncGenerator, Mapping
from contextlib import suppress
from pathlib import Path

from council_tui.core.domain.text import encodable, one_line
from council_tui.core.providers.errors import ProviderError
from council_tui.core.providers.roster.presets import PI_INSTALL
from council_tui.core.providers.wire_formats.base import Json
from council_tui.core.store import platform
from council_tui.core.store.environment import find_program

TOO_OLD = f"Council needs Pi 1.10 or later, on Node 22.19 or later. Run: {PI_INSTALL}"
_BRIDGE = Path(__file__).with_name("bridge.js")
_FLAGS = (
    *("--mode", "rpc", "--offline", "--no-session", "--no-tools", "--no-extensions"),
    *("--no-skills", "--no-prompt-templates", "--no-themes", "--no-context-files", "--no-approve"),
)
_START_SECONDS = 60
# Pi may be in the middle of saving a renewed login.
_EXIT_SECONDS = 2
_LONGEST_LINE = 64 * 1024 * 1024


class PiProcess:
    """It starts with the first request, and ends with this process, which holds its stdin."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._process: asyncio.subprocess.Process | None = None
        self._complaints = ""

    async def exchange(self, request: Json, patience: float) -> AsyncGenerator[Json, None]:
        """The deltas, then one last event. TimeoutError if `patience` seconds pass with none."""
        is_whole = False
        try:
            if self._process is None:
                await self._start()
            await self._send(
                {"type": "prompt", "message": f"/council-bridge {json.dumps(request)}"}
            )
            while not is_whole:
                async with asyncio.timeout(patience):
                    line = await self._line()
                if line.get("success") is False:
                    raise ProviderError(f"Pi refused: {one_line(str(line.get('error')), 500)}")
                if event := _ours_in(line):
                    is_whole = not event["type"].endswith("_delta")
                    yield event
        finally:
            if not is_whole:
                # Ending Pi is what closes a request that is under way.
                await self.aclose()

    async def aclose(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin:
            try:
                process.stdin.close()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_EXIT_SECONDS):
                        await process.communicate()
            finally:
                platform.stop_process_group(process.pid, force=True)
                await process.wait()

    async def _start(self) -> None:
        if (pi := find_program("pi", self._environ)) is None:
            raise ProviderError(f"Pi is not on PATH. Run: {PI_INSTALL}", sent=False)
        self._complaints = ""
        try:
            self._process = await asyncio.create_subprocess_exec(
                *(pi, *_FLAGS, "--extension", str(_BRIDGE)),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
                # Not the workspace, whose own Pi settings an expert could write.
                cwd=_BRIDGE.parent,
                env=dict(self._environ),
                start_new_session=True,
                limit=_LONGEST_LINE,
            )
            # Without the bridge, a request would reach Pi's own model as a prompt.
            await self._send({"type": "get_commands"})
            async with asyncio.timeout(_START_SECONDS):
                while (line := await self._line()).get("command") != "get_commands":
                    pass
        except (OSError, ProviderError) as error:
            cause = one_line(self._complaints or str(error) or "it does not answer", 500)
            raise ProviderError(f"Pi did not start: {cause} {TOO_OLD}", sent=False) from None
        if "council-bridge" not in json.dumps(line):
            raise ProviderError(f"Pi did not load Council's bridge. {TOO_OLD}", sent=False)

    async def _send(self, command: Json) -> None:
        assert self._process and self._process.stdin
        # If Pi has gone, reading says why.
        with suppress(ConnectionError):
            self._process.stdin.write(encodable(json.dumps(command)).encode() + b"\n")
            await self._process.stdin.drain()

    async def _line(self) -> Json:
        assert self._process and self._process.stdout
        while line := await self._process.stdout.readline():
            with suppress(ValueError):
                if isinstance(data := json.loads(line), dict):
                    return data
            self._complaints = (self._complaints + line.decode(errors="replace"))[-20_000:]
        raise ProviderError(f"Pi ended unexpectedly. {self._complaints}".strip(), retryable=True)


def _ours_in(line: Json) -> Json | None:
    if line.get("method") == "notify" and str(line.get("message")).startswith('{"council":'):
        event: Json = json.loads(line["message"])["council"]
        return event
    return None
