"""`autoOpenWindow`: a terminal of its own that follows an execution started outside the app."""

import shlex
import subprocess
import sys
import threading
from collections.abc import Mapping
from pathlib import Path

from council_tui.core.domain.config import Observability
from council_tui.core.domain.runs import Run
from council_tui.core.store.environment import find_program

NO_WINDOW = (
    "autoOpenWindow has no terminal to open. Run under tmux, or set EXPERT_COUNCIL_TERMINAL."
)
_SHORTEST_MS, _LONGEST_MS = 900_000, 21_600_000


def terminal_in(environ: Mapping[str, str]) -> list[str] | None:
    """The words that make a terminal run the command that follows them."""
    if named := _command_in(environ, "EXPERT_COUNCIL_TERMINAL"):
        return named if find_program(named[0], environ) else None
    if environ.get("TMUX") and find_program("tmux", environ):
        return ["tmux", "split-window", "-d", "--"]
    return ["wt.exe", "new-tab", "--"] if find_program("wt.exe", environ) else None


def open_window(
    environ: Mapping[str, str], run: Run, streams: Path, settings: Observability
) -> str | None:
    """Returns why it did not open, if so. Nothing from the task enters the command."""
    if (terminal := terminal_in(environ)) is None:
        return NO_WINDOW
    council = _command_in(environ, "EXPERT_COUNCIL_CLI") or [
        sys.executable,
        "-P",
        "-m",
        "council_tui",
    ]
    timeout = min(max(int(run.timeout_ms * 1.25), _SHORTEST_MS), _LONGEST_MS)
    watch = ["watch", "--exec", run.id, "--dir", str(streams), "--timeout-ms", str(timeout)]
    watch += ["--max-lines", str(settings.content_window_lines)]
    watch += ["--max-chars", str(settings.content_window_chars)]
    watch += ["--follow", "--style", "panel", "--color", "--hold"]
    try:
        process = subprocess.Popen(
            [*terminal, *council, *watch],
            env=environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError as error:
        return f"autoOpenWindow could not start {terminal[0]}: {error.strerror}."
    threading.Thread(target=process.wait, daemon=True).start()
    return None


def _command_in(environ: Mapping[str, str], name: str) -> list[str]:
    """A program's path, which may hold spaces, or else a command line."""
    value = environ.get(name, "").strip()
    if value and find_program(value, environ):
        return [value]
    try:
        return shlex.split(value)
    except ValueError:
        return [value]
