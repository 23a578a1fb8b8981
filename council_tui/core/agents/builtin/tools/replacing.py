"""One replacement in a file's text: finding `old_text`, and keeping the line ends around it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

from council_tui.core.agents.builtin.tools import line_numbers
from council_tui.core.agents.builtin.tools.near_miss import closest_lines, near_misses, restyled
from council_tui.core.agents.file_access import ToolError
from council_tui.core.domain.key_redaction import REDACTED
from council_tui.core.domain.text import listing

MAX_PLACES = 10_000
_SMALLER = "Choose a short old_text from what you were shown, and give all that replaces it."
_Span = tuple[int, int]


@dataclass(frozen=True)
class Replaced:
    text: str
    count: int
    # What the model should know about how its edit was understood.
    note: str = ""


def replace_text(
    text: str, old: str, new: str, *, everywhere: bool, name: str, redact: Callable[[str], str]
) -> Replaced:
    plain, old, new = (each.replace("\r\n", "\n") for each in (text, old, new))
    if old == new:
        raise ToolError("old_text and new_text are the same, so nothing would change.")
    line_numbers.refuse_markers(old, "", plain, _SMALLER)
    line_numbers.refuse_markers(new, old, plain, _SMALLER)
    spans, is_exact = _find(plain, old, everywhere)
    note = ""
    if not spans and line_numbers.has_numbers(old):
        old, new, note = (
            line_numbers.without_numbers(old),
            _unnumbered(old, new),
            line_numbers.NUMBERS_REMOVED,
        )
        spans, is_exact = _find(plain, old, everywhere)
    elif spans and _only_new_is_numbered(plain, spans[0][0], new):
        new, note = line_numbers.without_numbers(new), line_numbers.NUMBERS_REMOVED
    if not spans:
        raise ToolError(_absence(redact(plain), old, name))
    start, end = spans[0]
    is_uniform = is_exact or all(plain[a:b] == plain[start:end] for a, b in spans)
    if len(spans) > 1 and not (everywhere and is_uniform):
        lines = dict.fromkeys(str(_line_at(plain, at)) for at, _ in spans[:20])
        where = f"{'is' if is_exact else 'nearly matches'} in {name} more than once"
        raise ToolError(
            f"old_text {where}, at line {listing(list(lines))}. Include more of the lines around "
            f"it, or {'set replace_all' if is_uniform else 'copy one exactly'}."
        )
    if len(spans) > MAX_PLACES:
        raise ToolError(f"old_text is in {name} over {MAX_PLACES:,} times. Use a command.")
    if not is_exact:
        starts_line = plain[start - 1 : start] in ("", "\n", "\ufeff")
        fitted = restyled(old, new, plain[start:end], starts_line=starts_line)
        if fitted is None or fitted == plain[start:end]:
            raise ToolError(_absence(redact(plain), old, name))
        new = fitted
        note += (
            f" old_text differed from line {_line_at(plain, start)} in spacing or typography, "
            "so the file's own was kept."
        )
    spans = _apart(spans)
    return Replaced(_spliced(text, spans, new), len(spans), note)


def line_ending(text: str) -> str | None:
    crlf, every = text.count("\r\n"), text.count("\n")
    return None if not every else "\r\n" if crlf * 2 > every else "\n"


def _find(plain: str, old: str, everywhere: bool) -> tuple[list[_Span], bool]:
    """The places, and whether they are exact. One that overlaps another makes it ambiguous."""
    if not old or old not in plain:
        return near_misses(plain, old), False
    pattern = re.escape(old) if everywhere else f"(?={re.escape(old)})"
    found = islice(re.finditer(pattern, plain), MAX_PLACES + 1 if everywhere else 20)
    return [(each.start(), each.start() + len(old)) for each in found], True


def _apart(spans: list[_Span]) -> list[_Span]:
    kept = spans[:1]
    for span in spans[1:]:
        kept += [span] * (span[0] >= kept[-1][1])
    return kept


def _unnumbered(old: str, new: str) -> str:
    """`new`, where `old` was copied with its line numbers."""
    bare = line_numbers.without_numbers(new)
    if line_numbers.has_numbers(line_numbers.without_numbers(old)) and not line_numbers.has_numbers(
        bare
    ):
        raise ToolError("old_text has read's line numbers in it. Send the edit without them.")
    return bare if re.search(r"(?m)^ *\d+[\t→]", new) else new


def _only_new_is_numbered(plain: str, start: int, new: str) -> bool:
    first = line_numbers.first_number(new)
    return first == _line_at(plain, start) and not re.search(r"(?m)^ *\d+\t", plain)


def _line_at(plain: str, place: int) -> int:
    return plain.count("\n", 0, place) + 1


def _absence(shown: str, old: str, name: str) -> str:
    # `read` shows these in place of bytes that are no text, and of keys.
    if masked := [mask for mask in ("\ufffd", REDACTED) if mask in old]:
        return f"{masked[0]} hides what is really in {name}. Choose old_text without it."
    advice = f"old_text is not in {name}. Read the file and copy the text exactly."
    return f"{advice}\n{closest_lines(shown, old)}".rstrip("\n")


def _spliced(text: str, spans: list[_Span], new: str) -> str:
    """The spans count a CRLF as one character."""
    usual, pieces = line_ending(text) or "\n", []
    done = counted = line_end = 0
    for first, last in spans:
        start = _past(text, done, first - counted)
        end = _past(text, start, last - first)
        replacement = new
        if "\n" in new:
            if line_end < end:
                line_end = text.find("\n", end - 1) + 1 or len(text)
            ending = line_ending(text[start:end] + text[max(end, line_end - 2) : line_end])
            replacement = _keeping_endings(text[start:end], new, ending or usual)
        pieces += [text[done:start], replacement]
        done, counted = end, last
    return "".join([*pieces, text[done:]])


def _past(text: str, start: int, count: int) -> int:
    """The place `count` characters after `start`, where a CRLF counts as one."""
    while count:
        end = start + count
        count = text.count("\r\n", start, end)
        start = end + (text[end - 1 : end + 1] == "\r\n")
    return start


def _keeping_endings(old: str, new: str, ending: str) -> str:
    """`new` in the file's line ends. In a mixed file, a line that stays keeps its own."""
    ended = old.split("\n")[:-1]
    known = {line.removesuffix("\r"): "\r\n" if line.endswith("\r") else "\n" for line in ended}
    *lines, last = new.split("\n")
    return "".join(line + known.get(line, ending) for line in lines) + last
