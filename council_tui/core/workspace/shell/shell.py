"""An expert's shell. What a command leaves running lives until the shell is closed."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from council_tui.core.domain.config import Security
from council_tui.core.domain.errors import WorkspaceError
from council_tui.core.domain.record import Record
from council_tui.core.domain.sandbox_grants import Grants
from council_tui.core.domain.text import one_line
from council_tui.core.store import platform
from council_tui.core.store.bounded_read import MIB
from council_tui.core.store.scratch import Scratch
from council_tui.core.store.shield import to_completion
from council_tui.core.workspace.commands import launcher
from council_tui.core.workspace.commands.launcher import Finished
from council_tui.core.workspace.commands.output import Output
from council_tui.core.workspace.commands.resource_limits import Watch, apply_in_child, file_limit_in
from council_tui.core.workspace.dependencies.freshness import outdate_builds
from council_tui.core.workspace.repository import Repository
from council_tui.core.workspace.sandbox.session import SandboxSession

_HOST = (
    os.path.realpath(sys.executable),
    "-I",
    "-S",
    str(Path(__file__).with_name("shell_host.py")),
)
# How long a command's last words may trail its exit.
_TRAILING_SECONDS = 0.1
_MAX_LOGGED_BYTES = 256 * MIB


class _Ending(Record):
    """What the host says of a command. It runs among the expert's own, so this is checked."""

    number: int
    code: int | None = None
    lingers: bool = False
    error: str | None = None


@dataclass
class _Command:
    number: int
    output: Output
    pipe: int | None
    ended: "asyncio.Future[_Ending]" = field(default_factory=asyncio.Future)
    # Nothing holds its output open any more, or it has printed too much.
    silent: "asyncio.Future[None]" = field(default_factory=asyncio.Future)


@dataclass
class _Host:
    process: asyncio.subprocess.Process
    line: socket.socket
    # What its sandbox was opened with.
    grants: Grants
    session: SandboxSession | None
    listener: "asyncio.Task[None]"


class _LostARaceError(WorkspaceError):
    pass


class Shell:
    """One command at a time, all in one sandbox, so that they see each other's servers."""

    def __init__(
        self,
        repository: Repository,
        root: Path,
        cwd: Path,
        session: SandboxSession | None,
        security: Security,
    ) -> None:
        self._repository, self._root, self._cwd, self._session = repository, root, cwd, session
        self._security = security
        self._scratch = Scratch(repository.worktrees.scratch_parent())
        # Holds long output. Commands can read it and cannot change it.
        self.logs = self._scratch.folder / "output"
        self.logs.mkdir()
        self._host: _Host | None = None
        self._watch: Watch | None = None
        self._commands: dict[int, _Command] = {}
        self._logged: list[Output] = []
        self._count = 0
        self._has_background = False

    @property
    def is_confined(self) -> bool:
        return self._session is not None

    async def run(
        self, command: str, seconds: float, on_output: Callable[[str], None], grants: Grants
    ) -> Finished:
        """With other grants than before, the sandbox has to start afresh."""
        variables = await to_completion(self._prepare, grants)
        limits = self._security.command_limits
        if os.name != "posix":
            run = self._repository.launcher.run
            return await run(command, self._cwd, seconds, on_output, environment=variables)
        opened = grants._replace(variables=()) if self._session else Grants()
        notices = [await self._stop_unusable_host(opened)]
        for left in reversed(range(launcher.STARTS)):
            self._host = host = self._host or await self._start_host(opened)
            try:
                ended = await self._run_in_host(host, command, variables, seconds, on_output)
                break
            except _LostARaceError:
                if not left:
                    raise
        notices.append(file_limit_in(ended.exit_code, ended.output, limits))
        wants = []
        if host.session:
            wanted_by = self._repository.wanted_by
            wants = await asyncio.to_thread(wanted_by, command, ended, host.session, variables)
        return replace(ended, notice=" ".join(filter(None, notices)) or None, wants=wants)

    async def _stop_unusable_host(self, grants: Grants) -> str | None:
        """What to say of it."""
        host, excess = self._host, self._watch and self._watch.excess
        if host is None or (host.grants == grants and not (host.listener.done() or excess)):
            return None
        why = "their shell was killed" if host.grants == grants else "its grants changed"
        why = "the network changed" if host.grants.network != grants.network else why
        said = f"Earlier background commands were stopped, since {why}."
        said = f"A background command {excess}." if excess else said
        had_any = self._has_background
        await self._stop_host()
        return said if had_any else None

    async def _run_in_host(
        self,
        host: _Host,
        command: str,
        variables: Mapping[str, str],
        seconds: float,
        on_output: Callable[[str], None],
    ) -> Finished:
        began, (running, pipe) = time.monotonic(), self._listen(on_output)
        request = {
            "argv": platform.shell_argv(command, self._repository.git.environ),
            "cwd": str(host.session.shown(self._cwd) if host.session else self._cwd),
            "env": self._repository.launcher.variables_for(self._cwd, variables, host.session),
        }
        await self._send(running.number, request, pipe)
        self._watch = watch = self._watch or Watch(host.process.pid, self._security.command_limits)
        ended = await self._wait_for_end(host, running, watch, seconds)
        if not self._has_background:
            self._stop_watching()
        return replace(ended, duration_ms=int((time.monotonic() - began) * 1000))

    def _stop_watching(self) -> None:
        if self._watch:
            self._watch.stop()
        self._watch = None

    async def aclose(self) -> None:
        try:
            await self._stop_host()
        finally:
            await to_completion(self._scratch.remove)

    def _prepare(self, grants: Grants) -> dict[str, str]:
        repository = self._repository
        while sum(each.logged_bytes or 0 for each in self._logged) > _MAX_LOGGED_BYTES:
            if oldest := self._logged.pop(0).log:
                oldest.unlink(missing_ok=True)
        outdate_builds(repository.top, repository.git.at(self._root))
        passing = *self._security.pass_env, *grants.variables
        is_scrubbed = self._security.sandbox != "off"
        given = repository.launcher.environment(scrubbed=is_scrubbed, passing=passing)
        toolchain = repository.toolchain(self._root, self._cwd)
        return toolchain.variables(given, may_install=grants.network or not self._session)

    async def _start_host(self, grants: Grants) -> _Host:
        argv, session = list(_HOST), self._session
        if session:
            session = (
                (await asyncio.to_thread(session.granting, grants)).showing(self.logs).as_init()
            )
            argv = await asyncio.to_thread(session.around, argv, self._cwd)
        ours, theirs = socket.socketpair()
        try:
            with theirs:
                process = await asyncio.create_subprocess_exec(
                    *argv,
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.PIPE,
                    env={"LC_ALL": "C.UTF-8", "PYTHONUTF8": "1"},
                    start_new_session=True,
                    preexec_fn=apply_in_child(self._security.command_limits),
                )
        except BaseException:
            ours.close()
            raise
        ours.setblocking(False)
        return _Host(process, ours, grants, session, asyncio.create_task(self._read_endings(ours)))

    async def _stop_host(self) -> None:
        host, self._host, self._has_background = self._host, None, False
        self._stop_watching()
        if host is None:
            return
        host.listener.cancel()
        # Its input ends, on which it kills every command. The same happens if Council dies.
        with suppress(OSError):
            host.line.shutdown(socket.SHUT_RDWR)
        try:
            await asyncio.wait([host.listener])
            with suppress(TimeoutError):
                await asyncio.wait_for(host.process.wait(), launcher.GRACE_SECONDS)
        finally:
            if host.process.returncode is None:
                platform.stop_process_group(host.process.pid, force=True)
                await host.process.wait()
            host.line.close()
            for command in list(self._commands.values()):
                self._close_output(command)

    async def _read_endings(self, line: socket.socket) -> None:
        heard, loop = b"", asyncio.get_running_loop()
        with suppress(OSError, ValueError):
            while len(heard) < MIB and (piece := await loop.sock_recv(line, 65_536)):
                *whole, heard = (heard + piece).split(b"\n")
                for ending in map(_Ending.model_validate_json, whole):
                    if (command := self._commands.get(ending.number)) and not command.ended.done():
                        command.ended.set_result(ending)

    async def _send(
        self, number: int, request: Mapping[str, object], pipe: int | None = None
    ) -> None:
        """If the host has gone, waiting for its answer finds that out."""
        assert self._host
        body = json.dumps({"number": number, **request}).encode()
        try:
            with suppress(OSError):
                socket.send_fds(self._host.line, [b"%8d" % len(body)], [pipe] if pipe else [])
                await asyncio.get_running_loop().sock_sendall(self._host.line, body)
        finally:
            if pipe:
                os.close(pipe)

    def _listen(self, on_output: Callable[[str], None]) -> tuple[_Command, int]:
        """A new command, and the end of the pipe that it is to write to."""
        self._count += 1
        output = Output(self._repository.git.guard, on_output, self.logs / f"{self._count}.log")
        reading, writing = os.pipe()
        os.set_blocking(reading, False)
        self._commands[self._count] = command = _Command(self._count, output, reading)
        asyncio.get_running_loop().add_reader(reading, self._read, command)
        return command, writing

    def _read(self, command: _Command) -> None:
        assert command.pipe is not None
        with suppress(BlockingIOError):
            command.output.add(data := os.read(command.pipe, MIB))
            # Closing the pipe also stops a flood in the background.
            if not data or command.output.is_flood:
                self._close_output(command)

    def _close_output(self, command: _Command) -> None:
        if command.pipe is not None:
            asyncio.get_running_loop().remove_reader(command.pipe)
            os.close(command.pipe)
            command.pipe = None
            command.output.end()
            command.silent.set_result(None)
        if command.ended.done() or self._host is None:
            self._commands.pop(command.number, None)

    async def _wait_for_end(
        self, host: _Host, command: _Command, watch: Watch, seconds: float
    ) -> Finished:
        output, deadline = command.output, time.monotonic() + seconds
        awaited: list[asyncio.Future[Any]] = [command.ended, host.listener, command.silent]
        while not (command.ended.done() or host.listener.done() or output.is_flood):
            if (left := deadline - time.monotonic()) <= 0:
                break
            pending = [each for each in awaited if not each.done()]
            await asyncio.wait(pending, timeout=left, return_when="FIRST_COMPLETED")
        if excess := watch.excess:
            await self._stop_host()
            return Finished(None, output.text(), 0, excess, log=output.log)
        if host.listener.done() and not command.ended.done():
            raise await self._failure_of(host)
        stopped = launcher.why_stopped(output, command.ended.done(), seconds)
        for kind in (signal.SIGTERM, signal.SIGKILL) if stopped else ():
            await self._send(command.number, {"signal": kind})
            await asyncio.wait([awaited[0], command.silent], timeout=launcher.GRACE_SECONDS)
        await asyncio.wait([command.silent], timeout=_TRAILING_SECONDS)
        output.on_text = None
        ending = command.ended.result() if command.ended.done() else _Ending(number=0)
        if lingers := not stopped and (ending.lingers or not command.silent.done()):
            self._has_background = True
        if lingers and not command.silent.done():
            output.start_log()
        else:
            self._close_output(command)
        if ending.error:
            raise WorkspaceError(f"The command could not be started: {one_line(ending.error, 300)}")
        self._logged += [output] if output.log else []
        code = None if stopped else launcher.as_a_shell_reports(ending.code)
        return Finished(code, output.text(), 0, stopped, log=output.log, lingers=lingers)

    async def _failure_of(self, host: _Host) -> WorkspaceError:
        assert host.process.stderr
        await self._stop_host()
        said = one_line((await host.process.stderr.read(2000)).decode(errors="replace"), 300)
        kind = (
            _LostARaceError if host.session and host.session.lost_a_race(said) else WorkspaceError
        )
        return kind(
            f"The shell could not be started: {said}"
            if said
            else "The shell was killed, and with it any background commands. Run it again."
        )
