"""Measuring, cutting and wrapping styled text by terminal cells."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

from rich.cells import get_character_cell_size
from rich.segment import Segment
from rich.style import Style

from council_tui.core.domain.text import clean

Line = list[Segment]

# Terminals disagree on the width of joined and restyled emoji, but not on that of their parts.
_UNSTEADY = re.compile("[\u200d\ufe0e\ufe0f\U0001f3fb-\U0001f3ff]")
_HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)
_NEVER_FIRST = frozenset("，。、；：！？）】》」』”’…,.;:!?)]}")
_NEVER_LAST = frozenset("（【《「『“‘([{")
_cells = cache(get_character_cell_size)


@dataclass(slots=True)
class Row:
    """One row on screen, exactly as wide as was asked for."""

    segments: Line
    # What copying it gives, the cell at which that starts, and what joins it to the next row.
    text: str = ""
    start: int = 0
    ending: str = "\n"


def displayable(text: str) -> str:
    """Outside text with everything removed that a terminal would act on, except newlines."""
    return _UNSTEADY.sub("", clean(text)).expandtabs(4)


def revealed(text: str) -> str:
    """As `displayable`, but what is hidden is spelt out: for whatever a person approves."""
    return displayable(_HIDDEN.sub(_spell, text))


def _spell(hidden: re.Match[str]) -> str:
    code = ord(hidden[0])
    if code < 0x20:
        return chr(0x2400 + code)
    # The first is a byte that was not UTF-8, as `surrogateescape` carries it.
    return f"\\x{code & 0xFF:02x}" if 0xDC80 <= code <= 0xDCFF else f"<U+{code:04X}>"


def span(text: str, style: Style | None = None) -> Segment:
    """Outside text as part of one row."""
    return Segment(displayable(text).replace("\n", " "), style)


def width_of(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_cells, text))


def text_of(line: Iterable[Segment]) -> str:
    return "".join(segment.text for segment in line)


def index_at(text: str, cell: int) -> int:
    """How many characters fit in `cell` cells."""
    return bisect_right(_offsets(text), max(0, cell)) - 1


def cut(line: Line, start: int, end: int) -> Line:
    """The characters from `start` up to `end`."""
    pieces, position = [], 0
    for text, style, _ in line:
        if piece := text[max(0, start - position) : max(0, end - position)]:
            pieces.append(Segment(piece, style))
        position += len(text)
    return pieces


def restyle(line: Line, style: Style, start: int = 0, end: int = 1 << 30) -> Line:
    """With `style` laid over a range of characters."""
    inside = [
        Segment(text, own + style if own else style) for text, own, _ in cut(line, start, end)
    ]
    return [*cut(line, 0, start), *inside, *cut(line, end, 1 << 30)]


def shorten(line: Line, width: int) -> Line:
    """At most `width` cells, with an ellipsis where something was cut."""
    text = text_of(line)
    if width_of(text) <= width:
        return line
    kept = cut(line, 0, index_at(text, width - 1))
    return [*kept, Segment("…", (kept or line)[-1].style)] if width > 0 else []


def fit(left: Line, width: int, right: Sequence[Segment] = (), fill: Style | None = None) -> Line:
    """Exactly `width` cells on `fill`, with `right` at the far end. `left` gives way first."""
    tail = shorten([Segment(" "), *right], width) if right else []
    room = width - width_of(text_of(tail))
    head = shorten(left, room)
    line = [*head, Segment(" " * (room - width_of(text_of(head)))), *tail]
    return list(Segment.apply_style(line, fill)) if fill else line


def wrap(
    line: Line,
    width: int,
    lead: Sequence[Segment] = (),
    hang: Sequence[Segment] | None = None,
    *,
    fill: Style | None = None,
    words: bool = True,
) -> list[Row]:
    """`lead` starts the first row, and `hang`, which is as wide, the others."""
    indent, text = width_of(text_of(lead)), text_of(line)
    hang = [Segment(" " * indent)] if hang is None else hang
    rows: list[Row] = []
    for start, end, following in _breaks(text, max(2, width - indent), words):
        segments = fit([*(hang if rows else lead), *cut(line, start, end)], width, fill=fill)
        rows.append(Row(segments, text[start:end], indent, text[end:following]))
    rows[-1].ending += "\n"
    return rows


def _offsets(text: str) -> Sequence[int]:
    if text.isascii():
        return range(len(text) + 1)
    return list(accumulate(map(_cells, text), initial=0))


def _breaks(text: str, width: int, words: bool) -> Iterator[tuple[int, int, int]]:
    """Each row's start and end, and the start of the next, past any spaces at the break."""
    offsets, start = _offsets(text), 0
    while (end := bisect_right(offsets, offsets[start] + width) - 1) < len(text):
        following = end
        if words:
            # A word longer than two thirds of a row is split rather than leave the row bare.
            earliest = start + (end - start) // 3
            end = following = next((i for i in range(end, earliest, -1) if _is_gap(text, i)), end)
            while following < len(text) and text[following] == " ":
                following += 1
        yield start, end, following
        if (start := following) == len(text):
            return
    yield start, len(text), len(text)


def _is_gap(text: str, index: int) -> bool:
    """Chinese may break between any two characters, where English needs a space."""
    before, after = text[index - 1], text[index]
    if " " in (before, after):
        return _cells(after) > 0
    if after in _NEVER_FIRST or before in _NEVER_LAST or not _cells(after):
        return False
    return 2 in (_cells(before), _cells(after))
