"""Running a command: its own process group, a time limit, bounded output and no keys."""

import asyncio
import codecs
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from council_tui.core.domain.errors import WorkspaceError
from council_tui.core.domain.keys import KeyGuard
from council_tui.core.domain.text import gap_marker
from council_tui.core.store import platform
from council_tui.core.store.paths import Paths
from council_tui.core.workspace.git import LOCATION_VARIABLES
from council_tui.core.workspace.sandbox.cell import Cell

# Kept from each end of a command's output.
_END_CHARACTERS = 12_000
# A command that prints more than this is stopped: nothing could read it, and it burns a core.
MAX_OUTPUT_BYTES = 256 * 1024 * 1024
_GRACE_SECONDS = 1.0
_SCRUBBED_KEEPS = frozenset(
    {"PATH", "HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP", "SYSTEMROOT"}
    | {"SYSTEMDRIVE", "COMSPEC", "PROGRAMFILES", "PROGRAMDATA"}
    | {"NPM_CONFIG_REGISTRY", "NPM_CONFIG_CACHE"}
)
_NON_INTERACTIVE = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_EDITOR": "true",
    "GIT_PAGER": "cat",
    "PAGER": "cat",
    "NO_COLOR": "1",
    # Bytecode would join the change in a repository that does not ignore it.
    "PYTHONDONTWRITEBYTECODE": "1",
}


@dataclass(frozen=True)
class Finished:
    # None if Council stopped it; `stopped` then says why.
    exit_code: int | None
    output: str
    duration_ms: int
    stopped: str | None = None


class Launcher:
    def __init__(self, environ: Mapping[str, str], guard: KeyGuard, paths: Paths) -> None:
        self._environ, self._guard, self._paths = environ, guard, paths

    def environment(self, *, scrubbed: bool = False) -> dict[str, str]:
        """What a child process may see."""
        return {
            name: value
            for name, value in self._environ.items()
            if name not in LOCATION_VARIABLES and not self._guard.exposes(name, value)
            if not scrubbed or name.upper() in _SCRUBBED_KEEPS or name.upper().startswith("GIT_")
        }

    async def run(
        self,
        command: str | Sequence[str],
        cwd: Path,
        timeout: float,
        on_output: Callable[[str], None] | None = None,
        *,
        environment: Mapping[str, str] | None = None,
        cell: Cell | None = None,
    ) -> Finished:
        """A string goes to the shell. Nothing in the group outlives the call, even if cancelled."""
        argv = platform.shell_argv(command) if isinstance(command, str) else command
        given = self.environment() if environment is None else environment
        variables = {**given, **_NON_INTERACTIVE, **self._redirection(cwd, given), "PWD": str(cwd)}
        variables |= cell.variables if cell else {}
        with _watchdog() as enlist:
            whole = cell.around(argv, cwd) if cell else argv
            ended = await self._run(whole, cwd, timeout, on_output, variables, enlist)
        if cell and ended.exit_code and (failure := cell.failure_in(ended.output)):
            raise WorkspaceError(f"{argv[0]} could not be started: {failure}")
        return ended

    async def _run(
        self,
        argv: Sequence[str],
        cwd: Path,
        timeout: float,
        on_output: Callable[[str], None] | None,
        variables: Mapping[str, str],
        enlist: Callable[[], object] | None,
    ) -> Finished:
        started = time.monotonic()
        try:
            transport, output = await asyncio.get_running_loop().subprocess_exec(
                lambda: _Output(self._guard, on_output),
                *argv,
                cwd=cwd,
                env=variables,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.STDOUT,
                # Also takes away the terminal, where a password prompt would steal keys.
                start_new_session=True,
                preexec_fn=enlist,
            )
        except (OSError, ValueError) as error:
            raise WorkspaceError(f"{argv[0]} could not be started: {error}") from None
        try:
            await asyncio.wait(
                [output.exited, output.flooded], timeout=timeout, return_when="FIRST_COMPLETED"
            )
            stopped = None if output.exited.done() else f"timed out after {timeout:g} s"
            if output.flooded.done():
                stopped = "was stopped after printing 256 MiB"
        finally:
            try:
                platform.stop_process_group(transport.get_pid(), force=False)
                await asyncio.wait([output.exited, output.closed], timeout=_GRACE_SECONDS)
            finally:
                platform.stop_process_group(transport.get_pid(), force=True)
                await asyncio.wait([output.exited], timeout=_GRACE_SECONDS)
                transport.close()
        code = transport.get_returncode()
        # A shell reports death by signal N as 128 + N.
        exit_code = None if stopped or code is None else code if code >= 0 else 128 - code
        return Finished(exit_code, output.text(), int((time.monotonic() - started) * 1000), stopped)

    def _redirection(self, cwd: Path, variables: Mapping[str, str]) -> dict[str, str]:
        """In a worktree, Python imports from there whatever it would from the checkout."""
        base = Path(os.path.realpath(self._paths.worktrees))
        worktree = next((each for each in (cwd, *cwd.parents) if each.parent == base), None)
        if worktree is None:
            return {}
        search = [str(Path(__file__).with_name("redirect")), variables.get("PYTHONPATH")]
        return {
            "PYTHONPATH": os.pathsep.join(filter(None, search)),
            "COUNCIL_REDIRECT_FROM": str(self._paths.top),
            "COUNCIL_REDIRECT_TO": str(worktree),
        }


@contextmanager
def _watchdog() -> Iterator[Callable[[], object] | None]:
    """Kills a group if this process dies, which closes the pipe that the watchdog reads.

    The command names its own group before it starts, so that it is never running unwatched.
    """
    if os.name != "posix" or (shell := shutil.which("sh")) is None:
        yield None
        return
    with subprocess.Popen(
        [shell, "-c", 'read -r group || exit; read -r _; kill -s KILL -- "-$group"'],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={},
        start_new_session=True,
    ) as watchdog:
        assert watchdog.stdin
        pipe = watchdog.stdin.fileno()
        try:
            yield lambda: os.write(pipe, b"%d\n" % os.getpid())
        finally:
            watchdog.kill()


class _Output(asyncio.SubprocessProtocol):
    """Keeps the head and the tail. Keys are redacted first, so a cut cannot leave half of one."""

    def __init__(self, guard: KeyGuard, on_output: Callable[[str], None] | None) -> None:
        loop = asyncio.get_running_loop()
        self.exited: asyncio.Future[None] = loop.create_future()
        self.closed: asyncio.Future[None] = loop.create_future()
        self.flooded: asyncio.Future[None] = loop.create_future()
        self._guard, self._on_output = guard, on_output
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._held = self._head = self._tail = ""
        self._received = self._omitted = 0

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._received += len(data)
        if self._received > MAX_OUTPUT_BYTES and not self.flooded.done():
            self.flooded.set_result(None)
        text, self._held = self._guard.redact_stream(self._held + self._decoder.decode(data))
        self._keep(text)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self.closed.set_result(None)

    def process_exited(self) -> None:
        self.exited.set_result(None)

    def text(self) -> str:
        self._keep(self._held + self._decoder.decode(b"", final=True))
        return self._head + (gap_marker(self._omitted) if self._omitted else "") + self._tail

    def _keep(self, text: str) -> None:
        if text and self._on_output:
            self._on_output(text)
        room = _END_CHARACTERS - len(self._head)
        self._head += text[:room]
        tail = self._tail + text[room:]
        self._omitted += len(tail[:-_END_CHARACTERS].encode())
        self._tail = tail[-_END_CHARACTERS:]
