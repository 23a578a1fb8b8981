"""Reporting a fault in Council. Textual's own report prints local variables, and so keys."""

import os
import platform
import tempfile
import traceback

from textual.worker import WorkerFailed

from council_tui import __version__
from council_tui.core import Council
from council_tui.core.store.files import make_folder


def report_crash(council: Council, error: BaseException) -> str:
    """Write the report, and return what to tell the user."""
    cause = error.error if isinstance(error, WorkerFailed) else error
    versions = f"Council {__version__}, Python {platform.python_version()}, {platform.platform()}"
    report = council.redact(f"{versions}\n\n{''.join(traceback.format_exception(cause))}")
    said = "Council hit a fault of its own and has to close. Experts' work so far is kept."
    try:
        make_folder(council.data_directory)
        descriptor, path = tempfile.mkstemp(".txt", "crash-", council.data_directory)
        with os.fdopen(descriptor, "w", encoding="utf-8", errors="replace") as file:
            file.write(report)
    except OSError:
        return f"{report}\n{said}"
    return f"{said}\nA report, with keys removed, is in {path}"
