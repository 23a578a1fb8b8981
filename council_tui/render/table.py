"""A Markdown table: in columns where they fit, and otherwise as one record after another."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from rich.segment import Segment
from rich.style import Style

from council_tui.render.blocks import Block
from council_tui.render.cells import Line, Row, cut, displayable, fit, text_of, width_of, wrap
from council_tui.render.markdown import inline
from council_tui.render.palette import Palette

_BAR = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r":?-+:?")
_BREAK = re.compile(r"<br ?/?>|\n")
_GAP = 2
# A column that wraps is not worth reading in fewer cells.
_NARROWEST = 12

# One line, or several where it has a <br>.
Cell = list[Line]


def may_be_row(line: str) -> bool:
    return bool(_BAR.search(line))


@dataclass(eq=False, slots=True)
class Table(Block):
    heading: Sequence[str]
    # For each column, the share of its spare room that goes to the left of the text.
    leanings: Sequence[float]
    body: list[list[str]] = field(default_factory=list)

    @classmethod
    def opened_by(cls, heading: str, rule: str) -> "Table | None":
        names, marks = _cells(heading), _cells(rule)
        if len(names) != len(marks) or not all(map(_RULE.fullmatch, marks)):
            return None
        return cls(names, [(0.5 if m[0] == ":" else 1) if m[-1] == ":" else 0 for m in marks])

    @property
    def revision(self) -> object:
        return len(self.body)

    @property
    def searchable(self) -> str:
        return "\n".join(" ".join(cells) for cells in (self.heading, *self.body))

    def add(self, line: str) -> None:
        """Spare cells join the last, since a bar in code is seldom escaped."""
        cells, last = _cells(line), len(self.heading) - 1
        cells += [""] * (last - len(cells))
        self.body.append([*cells[:last], " | ".join(cells[last:])])

    def rows(self, width: int, palette: Palette) -> list[Row]:
        heading = [_styled(text, palette.strong, palette) for text in self.heading]
        body = [[_styled(text, palette.plain, palette) for text in cells] for cells in self.body]
        wanted = [
            max(2, *(width_of(text_of(line)) for cell in column for line in cell))
            for column in zip(heading, *body, strict=True)
        ]
        widths = _shared(wanted, width - _GAP * (len(wanted) - 1))
        if widths is None:
            lines = _records(heading, body, width, palette)
        else:
            rule = [Segment((" " * _GAP).join("─" * each for each in widths), palette.border)]
            drawn = [self._side_by_side(cells, widths) for cells in body]
            between = [rule] * any(len(each) > 1 for each in drawn)
            lines = [*self._side_by_side(heading, widths), rule]
            for number, each in enumerate(drawn):
                lines += [*between, *each] if number else each
        return [Row(fit(line, width), text_of(line).rstrip()) for line in lines]

    def _side_by_side(self, cells: Sequence[Cell], widths: Sequence[int]) -> list[Line]:
        columns = [
            [_placed(row, width, leaning) for line in cell for row in wrap(line, width)]
            for cell, width, leaning in zip(cells, widths, self.leanings, strict=True)
        ]
        lines = []
        for pieces in zip_longest(*columns):
            line: Line = []
            for piece, width in zip(pieces, widths, strict=True):
                line += [Segment(" " * _GAP), *(piece or fit([], width))]
            lines.append(line[1:])
        return lines


def _cells(line: str) -> list[str]:
    cells = _BAR.split(displayable(line).strip().removeprefix("|"))
    if len(cells) > 1 and not cells[-1]:
        cells.pop()
    return [cell.strip().replace("\\|", "|") for cell in cells]


def _styled(text: str, style: Style, palette: Palette) -> Cell:
    return [inline(line.strip(), style, palette) for line in _BREAK.split(text)]


def _placed(row: Row, width: int, leaning: float) -> Line:
    margin = Segment(" " * int((width - width_of(row.text)) * leaning))
    return fit([margin, *cut(row.segments, 0, len(row.text))], width)


def _shared(wanted: Sequence[int], room: int) -> list[int] | None:
    """Narrow columns get all that they want, and the others share the rest evenly."""
    widths = list(wanted)
    for served, index in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        widths[index] = min(wanted[index], room // (len(wanted) - served))
        if widths[index] < min(wanted[index], _NARROWEST):
            return None
        room -= widths[index]
    return widths


def _records(
    heading: Sequence[Cell], body: Sequence[Sequence[Cell]], width: int, palette: Palette
) -> list[Line]:
    names = [" ".join(map(text_of, cell)) for cell in heading]
    labels = [[Segment(f"{name}: " if name else "", palette.muted)] for name in names]
    rule, lines = [Segment("─" * width, palette.border)], list[Line]()
    for cells in body or [[[[]]] * len(names)]:
        lines.append(rule)
        for label, (first, *more) in zip(labels, cells, strict=True):
            for line in ([*label, *first], *more):
                lines += [row.segments for row in wrap(line, width)]
    return [*lines, rule]
