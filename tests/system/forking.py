"""The `council` command, forked from a process that has already loaded it.

A start costs most of a short command's time. Each command still has a process of its own.
"""

import gc
import json
import os
import pkgutil
import pty
import runpy
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib import import_module

_LOADED_LATE = """
    anyio._backends._asyncio filelock genai_prices.data git h11 httpcore psutil
    pygments.lexers.python rich.console rich.table watchfiles
"""


class ForkingCli:
    """Commands get the environment and the folder that are current when they are run."""

    def __init__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        # -P keeps this folder's modules from hiding others.
        self._process = subprocess.Popen([sys.executable, "-P", __file__], text=True, **pipes)

    def __call__(self, *words, terminal=False):
        """Its exit code, stdout and stderr. With `terminal`, stdout is a pseudo-terminal."""
        request = [words, dict(os.environ), os.path.realpath("."), terminal]
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return tuple(json.loads(self._process.stdout.readline()))

    def close(self):
        self._process.kill()
        self._process.communicate()


def _load():
    import pydantic

    for name in ("council_tui.core", "council_tui.render", "council_tui.cli"):
        for module in pkgutil.walk_packages(import_module(name).__path__, f"{name}."):
            import_module(module.name)
    for name in _LOADED_LATE.split():
        import_module(name)
    # Models are otherwise built on first use, in each command.
    waiting = [pydantic.BaseModel]
    while waiting:
        for model in waiting.pop().__subclasses__():
            model.model_rebuild(raise_errors=False)
            waiting.append(model)
    gc.freeze()


def _become_command(words, environ, cwd, out, err):
    os.environ.clear()
    os.environ.update(environ)
    os.chdir(cwd)
    for target, source in enumerate([os.open(os.devnull, os.O_RDONLY), out, err]):
        os.dup2(source, target)
    # The inherited one has been read from.
    sys.stdin = os.fdopen(0, closefd=False)
    sys.argv = ["council", *words]
    code = 0
    try:
        runpy.run_module("council_tui", run_name="__main__")
    except SystemExit as end:
        code = end.code or 0
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


def _run(words, environ, cwd, terminal):
    reader, writer = pty.openpty() if terminal else os.pipe()
    with tempfile.TemporaryFile() as err:
        if not (child := os.fork()):
            _become_command(words, environ, cwd, writer, err.fileno())
        os.close(writer)
        out = b""
        # A terminal ends with an error, where a pipe ends with no bytes.
        with suppress(OSError):
            while chunk := os.read(reader, 65536):
                out += chunk
        os.close(reader)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        err.seek(0)
        return (
            code,
            (out.replace(b"\r\n", b"\n") if terminal else out).decode(),
            err.read().decode(),
        )


if __name__ == "__main__":
    _load()
    for line in sys.stdin:
        print(json.dumps(_run(*json.loads(line))), flush=True)
