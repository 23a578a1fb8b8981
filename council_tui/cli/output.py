"""Printing a reply: JSON for programs, and blocks or tables for a person at a terminal."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from council_tui.cli import streams
from council_tui.cli.invocation import Invocation
from council_tui.core.domain.record import Record
from council_tui.core.domain.text import clean, encodable

if TYPE_CHECKING:
    from council_tui.render.blocks import Block, Phrase


def reply(
    invocation: Invocation, data: Record | Sequence[Record], for_people: Callable[[], None]
) -> None:
    if invocation.for_people:
        for_people()
    else:
        print_json(invocation, data)


def print_json(invocation: Invocation, data: Record | Sequence[Record]) -> None:
    value = data.to_data() if isinstance(data, Record) else [each.to_data() for each in data]
    layout = (None, (",", ":")) if invocation.json else (2, None)
    text = json.dumps(value, ensure_ascii=False, indent=layout[0], separators=layout[1])
    streams.write(f"{encodable(text)}\n".encode())


def say(text: str, *, aside: bool = False) -> None:
    """Never wrapped, since it may hold a command to copy. An `aside` goes to stderr."""
    (streams.aside if aside else streams.say)(clean(text))


def show(blocks: "Iterable[Block]") -> None:
    from rich.console import Console
    from rich.text import Text

    from council_tui.render.palette import TERMINAL, Palette

    console, palette = Console(), Palette(TERMINAL)
    for block in blocks:
        for row in block.rows(console.width, palette):
            line = Text.assemble(*((text, style or "") for text, style, _ in row.segments))
            line.rstrip()
            console.print(line, soft_wrap=True)


def table(headings: Sequence[str], rows: "Iterable[Phrase]") -> None:
    """Only the last column wraps, so that ids and model keys can be copied."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from council_tui.render.cells import displayable
    from council_tui.render.palette import TERMINAL, Palette

    grid, palette = Table(box=None, pad_edge=False), Palette(TERMINAL)
    for heading in headings:
        grid.add_column(heading, no_wrap=heading != headings[-1], overflow="fold")
    for row in rows:
        grid.add_row(*(Text(displayable(text), palette[tone]) for text, tone in row))
    Console().print(grid)
