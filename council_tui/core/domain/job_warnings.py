"""Telling a job's urgent warning from the rest. The app needs it for its first frame."""

from collections.abc import Iterable


def cannot_run_among(warnings: Iterable[str]) -> str | None:
    """The one that says why the tests cannot run, and the remedy."""
    return next((each for each in warnings if each.startswith("The tests cannot run")), None)
