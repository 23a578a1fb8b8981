"""The process that starts an expert's commands, and stays so that what they start can too.

It runs as a script, inside the sandbox, with nothing but the standard library. Its input is a
socket. A request is a length, with the pipe for the command's output attached, and then JSON.
"""

import json
import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from typing import Any

_LENGTH_BYTES = 8
_SET_CHILD_SUBREAPER = 36


class _Host:
    def __init__(self) -> None:
        self._line = socket.socket(fileno=os.dup(0))
        # By request. Each leads a process group of its own.
        self._started: dict[int, subprocess.Popen[bytes]] = {}

    def serve(self) -> None:
        woken, waking = os.pipe()
        os.set_blocking(waking, False)
        signal.set_wakeup_fd(waking, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        # With no handler, the first process of a sandbox does not get it at all.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        _adopt_orphans()
        try:
            while True:
                ready = select.select([self._line.fileno(), woken], [], [])[0]
                if woken in ready:
                    os.read(woken, 4096)
                    self._reap()
                if self._line.fileno() in ready and not self._take_request():
                    return
        finally:
            for number in list(self._started):
                self._signal(number, signal.SIGKILL)
            _kill_orphans()

    def _take_request(self) -> bool:
        length, pipes, _, _ = socket.recv_fds(self._line, _LENGTH_BYTES, 1)
        if not length:
            return False
        body = b""
        while len(body) < int(length):
            if not (piece := self._line.recv(int(length) - len(body))):
                return False
            body += piece
        request = json.loads(body)
        if pipes:
            self._start(request, pipes[0])
        else:
            self._signal(request["number"], request["signal"])
        return True

    def _start(self, request: Any, pipe: int) -> None:
        try:
            self._started[request["number"]] = subprocess.Popen(
                request["argv"],
                cwd=request["cwd"],
                env=request["env"],
                stdin=subprocess.DEVNULL,
                stdout=pipe,
                stderr=pipe,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            self._say(number=request["number"], error=str(error))
        finally:
            os.close(pipe)

    def _reap(self) -> None:
        """Orphans too, which come to the first process of a sandbox."""
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                for number, process in list(self._started.items()):
                    if process.pid == ended[0] and process.returncode is None:
                        process.returncode = os.waitstatus_to_exitcode(ended[1])
                        lingers = self._signal(number, 0)
                        self._say(number=number, code=process.returncode, lingers=lingers)
        for number in list(self._started):
            self._signal(number, 0)

    def _signal(self, number: int, kind: int) -> bool:
        """Whether its group has anyone left. If not it is forgotten, since ids are used again."""
        if (process := self._started.get(number)) is None:
            return False
        try:
            os.killpg(process.pid, kind)
        except (ProcessLookupError, PermissionError):
            if process.returncode is not None:
                del self._started[number]
            return False
        return True

    def _say(self, **fields: object) -> None:
        self._line.sendall(json.dumps(fields).encode() + b"\n")


def _adopt_orphans() -> None:
    """The first process of a sandbox does anyway. With no namespace it has to ask."""
    if sys.platform == "linux" and os.getpid() != 1:
        import ctypes

        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _kill_orphans() -> None:
    """Those that began a session of their own. Each one's children then come here in turn."""
    with suppress(OSError):
        while True:
            with open(f"/proc/self/task/{os.getpid()}/children") as children:  # noqa: PTH123
                for child in children.read().split():
                    os.kill(int(child), signal.SIGKILL)
            os.wait()


if __name__ == "__main__":
    with suppress(ConnectionError):
        _Host().serve()
    sys.exit(0)
