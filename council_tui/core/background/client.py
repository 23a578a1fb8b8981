"""Starting work in a background process, which is itself started when it is first needed.

Each Council has its own, reached only through the pipes that it was started with. A socket that
served the whole workspace would mix the keys of different shells, and a sandboxed command could
connect to it where the sandbox cannot hide sockets.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from council_tui.core.background.messages import (
    TAKEN,
    Greeting,
    StartReply,
    StartRequest,
    decode,
    encode,
)
from council_tui.core.domain.errors import ConfigError, CouncilError, NotFoundError, WorkspaceError
from council_tui.core.domain.text import one_line
from council_tui.core.store.platform import outliving_options

_ERRORS = {each.__name__: each for each in (ConfigError, NotFoundError, WorkspaceError)}
_PACKAGE_ROOT = str(Path(__file__).parents[3])


class BackgroundClient:
    """Every call blocks."""

    def __init__(self, greeting: Greeting, variables: Mapping[str, str]) -> None:
        """`variables` are the process's own, and hold no key."""
        self._greeting, self._variables = greeting, variables
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        # The ids of all that it has started.
        self.started: list[str] = []

    def prepare(self) -> None:
        """Let the process load while the user is still typing."""
        with self._lock, suppress(OSError):
            self._process = self._process or self._spawn()

    def start(self, request: StartRequest) -> str:
        """The new work's id. It raises what starting the work here would."""
        with self._lock:
            reply = self._exchange(request)
            if reply.error is not None:
                raise _ERRORS.get(reply.kind, CouncilError)(reply.error)
            self.started.append(reply.id)
            return reply.id

    def close(self) -> None:
        """The process finishes its work, and then exits."""
        with self._lock:
            self._hang_up()

    def _exchange(self, request: StartRequest) -> StartReply:
        said = ""
        # One that has been idle, killed or outdated takes nothing, so a new one is asked.
        for _ in range(3):
            try:
                self._process = process = self._process or self._spawn()
                assert process.stdin and process.stdout
                with suppress(BrokenPipeError):
                    process.stdin.write(encode(request))
                    process.stdin.flush()
                while (line := process.stdout.readline()) and line != TAKEN:
                    said = line.decode(errors="replace").strip() or said
                if line and (reply := process.stdout.readline()).endswith(b"\n"):
                    return decode(StartReply, reply)
            except OSError as error:
                line, said = b"", str(error)
            self._hang_up()
            if line:
                raise CouncilError(
                    "The background process died as it started the work. "
                    "`council status` shows how far it got."
                )
        cause = f": {one_line(said, 300)}" if said else ""
        raise CouncilError(
            f"The background process does not start{cause}. If Council has just been "
            "upgraded, start it again. `council run` works without that process."
        )

    def _spawn(self) -> "subprocess.Popen[bytes]":
        # It imports what this process does, and never from the project's own folder.
        search = [each for each in sys.path if Path(each).is_absolute()]
        search += [_PACKAGE_ROOT] * (_PACKAGE_ROOT not in search)
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "council_tui.core.background"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**self._variables, "PYTHONPATH": os.pathsep.join(search)},
            **outliving_options(),
        )
        threading.Thread(target=process.wait, daemon=True).start()
        assert process.stdin
        with suppress(BrokenPipeError):
            process.stdin.write(encode(self._greeting))
            process.stdin.flush()
        return process

    def _hang_up(self) -> None:
        process, self._process = self._process, None
        for pipe in filter(None, (process.stdin, process.stdout) if process else ()):
            with suppress(OSError):
                pipe.close()
