"""Ending a command that has no reply: one message on stderr, and exit code 1."""

import json
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from council_tui.cli import streams
from council_tui.core import CouncilError
from council_tui.core.domain.key_redaction import KeyGuard
from council_tui.core.domain.text import clean

# A Council adds its own, since only it knows the roster's keys.
redactors: list[Callable[[str], str]] = [KeyGuard(environ=os.environ).redact]


def fail(error: Exception, *, as_json: bool) -> NoReturn:
    text = str(error)
    if not isinstance(error, CouncilError | OSError):
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
        text = f"Council hit a fault of its own ({where}): {text}"
    for redact in redactors:
        text = redact(text)
    text = clean(text)
    streams.aside(
        json.dumps({"error": text}, separators=(",", ":")) if as_json else f"Error: {text}"
    )
    sys.exit(1)
