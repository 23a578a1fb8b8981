"""Comparing output with a file in `pins/`, once what varies from run to run is masked.

After a change that is meant, rewrite the files and read their diff:

    pytest tests/system/test_pinned_*.py --snapshot-update
"""

import difflib
import json
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from council_tui import __version__
from tests.support.command import KEY

_FOLDER = Path(__file__).parent / "pins"
_ID = re.compile(r"(?<![a-z])(exec|job|council|debate)_(?:[0-9a-z]{8,9}_)?[0-9a-f]{6,}")
_HASH = re.compile(r"\b[0-9a-f]{40}\b")
_MASKS = {
    r"\d{4}-\d\d-\d\dT[\d:.]+Z": "<time>",
    r"\d{4}-\d\d-\d\d": "<day>",
    r'("(?:duration|elapsed|remaining|waited)Ms": ?)\d+': r"\1<ms>",
    r'("budgetFractionUsed": )[\d.]+': r"\1<timed>",
    r"\d{13}-[0-9a-f-]{36}": "<unique>",
    r"( as )[0-9a-f]{8}\b": r"\1<commit>",
    r"127\.0\.0\.1:\d+": "127.0.0.1:<port>",
    r"(workspaces/)[0-9a-f]{20}": r"\1<hash>",
    r"(expert-council-worktrees-)[^/]+": r"\1<user>",
    rf"\b{re.escape(__version__)}\b": "<version>",
}


class Pins:
    """Collects a test's output. Ids and commits are numbered, so that equal ones stay equal."""

    def __init__(self, folder, config):
        self._folder, self._rewrite = folder, config.getoption("--snapshot-update")
        self._parts, self._day = [], datetime.now(UTC).date()

    def add(self, heading, text, masks=None):
        """`masks` maps patterns that vary in this text alone to their replacements."""
        assert KEY not in text and "Traceback" not in text, text
        for pattern, mask in (masks or {}).items():
            text = re.sub(pattern, mask, text)
        self._parts.append(f"{heading}\n{text}".rstrip("\n") + "\n")

    def compare(self, name):
        path, found = _FOLDER / f"{name}.txt", self._masked("\n".join(self._parts))
        if datetime.now(UTC).date() != self._day:
            pytest.skip("Midnight has passed, which splits the day's spending in two.")
        if self._rewrite:
            path.write_text(found, "utf-8")
        pinned = path.read_text("utf-8")
        if found != pinned:
            lines = difflib.unified_diff(
                pinned.split("\n"), found.split("\n"), f"pins/{path.name}", "now", n=8, lineterm=""
            )
            advice = "If this change is meant, run the test again with --snapshot-update."
            pytest.fail("\n".join([*lines, "", advice]), pytrace=False)

    def _masked(self, text):
        for folder in (self._folder.resolve(), self._folder):
            text = text.replace(str(folder), "<tmp>")
        text = _numbered(text, _ID, lambda match: match[1])
        text = _numbered(text, _HASH, lambda _: "sha")
        for pattern, mask in _MASKS.items():
            text = re.sub(pattern, mask, text)
        return text


def _numbered(text, pattern, kind_of):
    seen = {}

    def number(match):
        known = seen.setdefault(kind := kind_of(match), {})
        return f"<{kind} {known.setdefault(match[0], len(known) + 1)}>"

    return pattern.sub(number, text)


def indented(data):
    """A value a line, so that a diff shows the field that changed."""
    return json.dumps(data, indent=2, ensure_ascii=False)
