"""The lines of a hunk, paired up, with their syntax coloured and their changed words marked."""

import re
from difflib import SequenceMatcher
from itertools import accumulate, groupby, zip_longest
from pathlib import PurePosixPath

from rich.segment import Segment

from council_tui.core import Hunk
from council_tui.render.cells import Line, restyle, revealed, text_of
from council_tui.render.palette import Palette
from council_tui.render.syntax import highlight, lexer_for

# Lines are coloured this many at a time, when they first come into view.
_BATCH = 120
_LONGEST_SHOWN = 20_000
_LONGEST_COMPARED = 500
_WORDS = re.compile(r"[A-Za-z0-9_]+|\s+|.")

# A line's place in its hunk on the old side and on the new. Context is the same line on both.
Pair = tuple[int | None, int | None]


class HunkLines:
    def __init__(self, path: str, hunk: Hunk) -> None:
        self.lines, self._name = hunk.lines, PurePosixPath(path).name
        signs = [line[0] for line in hunk.lines]
        self.old_numbers = list(accumulate((s != "+" for s in signs), initial=hunk.old_start))
        self.new_numbers = list(accumulate((s != "-" for s in signs), initial=hunk.new_start))
        self.pairs = _pairs(signs)
        self._partners = {
            one: other
            for old, new in self.pairs
            if old is not None and new is not None and old != new
            for one, other in ((old, new), (new, old))
        }
        # A carriage return is only news where some lines have one and others do not.
        endings = {line.endswith("\r\n") for line in hunk.lines if line.endswith("\n")}
        self._ending = "\r\n" if endings == {True} else "\n"
        self._coloured: dict[tuple[int, Palette], dict[int, Line]] = {}

    def painted(self, index: int, palette: Palette) -> Line:
        key = index // _BATCH, palette
        if key not in self._coloured:
            self._coloured[key] = self._colour(key[0] * _BATCH, palette)
        line, source = self._coloured[key][index], self.lines[index]
        if (partner := self._partners.get(index)) is not None:
            mark = palette.added_word if source[0] == "+" else palette.removed_word
            for start, end in changed_ranges(text_of(line), self._text(partner)):
                line = restyle(line, mark, start, end)
        if (beyond := len(source.rstrip("\r\n")) - 1 - _LONGEST_SHOWN) > 0:
            return [*line, Segment(f" … and {beyond:,} more characters", palette.warning)]
        return line if source.endswith("\n") else [*line, Segment(" (no newline)", palette.muted)]

    def _text(self, index: int) -> str:
        return revealed(self.lines[index][1:].removesuffix(self._ending)[:_LONGEST_SHOWN])

    def _colour(self, first: int, palette: Palette) -> dict[int, Line]:
        batch, lexer = range(first, min(first + _BATCH, len(self.lines))), lexer_for(self._name)
        coloured: dict[int, Line] = {}
        for other_side in "+-":
            side = [index for index in batch if self.lines[index][0] != other_side]
            painted = highlight([self._text(index) for index in side], lexer, palette)
            coloured |= zip(side, painted, strict=True)
        return coloured


def changed_ranges(text: str, other: str) -> list[tuple[int, int]]:
    """The words of `text` that `other` lacks. Lines with little in common get no marks."""
    if max(len(text), len(other)) > _LONGEST_COMPARED:
        return []
    words = _WORDS.findall(text)
    matcher = SequenceMatcher(None, words, _WORDS.findall(other), autojunk=False)
    starts = list(accumulate(map(len, words), initial=0))
    ranges = [
        (starts[start], starts[end])
        for how, start, end, _, _ in matcher.get_opcodes()
        if how != "equal" and start < end
    ]
    shared = len(text.strip()) - sum(end - start for start, end in ranges)
    return ranges if shared >= 0.4 * min(len(text.strip()), len(other.strip())) else []


def _pairs(signs: list[str]) -> list[Pair]:
    pairs: list[Pair] = []
    for is_context, group in groupby(range(len(signs)), lambda index: signs[index] == " "):
        indexes = list(group)
        if is_context:
            pairs += zip(indexes, indexes, strict=True)
        else:
            removed, added = ([i for i in indexes if signs[i] == sign] for sign in "-+")
            pairs += zip_longest(removed, added)
    return pairs
