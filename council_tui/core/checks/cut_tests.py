"""Cutting named tests out of a file, by its indentation, so that it suits any language."""

import re
from collections.abc import Iterable

_PARAMETERS = re.compile(r"\[.*| #\d+$", re.DOTALL)


def without_tests(text: str, names: Iterable[str]) -> str:
    """A test with parameters goes whole. One that cannot be found stays."""
    lines = text.splitlines(keepends=True)
    for name in names:
        opening = _opening_of(name)
        if (
            start := next((n for n, line in enumerate(lines) if opening.match(line)), None)
        ) is None:
            continue
        depth, end = _depth(lines[start]), start + 1
        while end < len(lines) and _goes_on(lines[end], depth):
            end += 1
        # Its decorators or attributes, which may take several lines each.
        above = start
        while above and lines[above - 1].strip():
            above -= 1
            line = lines[above]
            if _depth(line) == depth and line.lstrip().startswith(("@", "#[")):
                start = above
            elif not _goes_on(line, depth):
                break
        del lines[start:end]
    kept = "".join(lines)
    return kept if kept == text else kept.rstrip() + ("\r\n" if "\r\n" in text else "\n")


def _opening_of(name: str) -> re.Pattern[str]:
    title = re.escape(re.sub(r" #\d+$", "", name).partition("::")[2].rpartition(" > ")[2])
    function = re.escape(re.split(r"::|\.", _PARAMETERS.sub("", name))[-1].partition("/")[0])
    return re.compile(
        rf"\s*(?:(?:async |pub )?(?:def|fn|func) {function}\(|(?:it|test)\(\s*['\"`]{title}['\"`])"
    )


def _goes_on(line: str, depth: int) -> bool:
    closes = _depth(line) == depth and line.lstrip().startswith((")", "]", "}"))
    return not line.strip() or _depth(line) > depth or closes


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())
