"""Printing a reply: JSON for programs, and blocks or tables for a person at a terminal."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from council_tui.cli import streams
from council_tui.cli.invocation import Invocation
from council_tui.core.domain.record import Record
from council_tui.core.domain.text import clean, encodable

if TYPE_CHECKING:
    from council_tui.core import AbortReply, CleanupReply, FeedbackReply, RespondReply, SteerReply
    from council_tui.render.blocks import Block, Phrase

_OUTCOMES = {
    "resolved": "Answered.",
    "no-pending": "It has no open question.",
    "kind-mismatch": "That does not answer it.",
    "not-found": "There is no such execution. `council status` lists them.",
    "abort-requested": "Aborting. Its work so far is kept.",
    "already-finished": "It has already finished.",
    "queued": "Sent. It reads this before its next step.",
    "recorded": "Recorded. Routing will take it into account.",
    "running": "It is still running.",
    "cleaned": "Its worktree is gone. Any change is kept.",
    "not-required": "It had no worktree.",
    "failed": "Its worktree was kept.",
}


def reply(
    invocation: Invocation, data: Record | Sequence[Record], for_people: Callable[[], None]
) -> None:
    if invocation.for_people:
        for_people()
    else:
        print_json(invocation, data)


def outcome(
    invocation: Invocation,
    data: "RespondReply | SteerReply | AbortReply | FeedbackReply | CleanupReply",
) -> None:
    """Say in a line what came of a command."""
    said = _OUTCOMES[data.status], getattr(data, "message", None)
    reply(invocation, data, lambda: say(" ".join(filter(None, said))))


def print_json(invocation: Invocation, data: Record | Sequence[Record]) -> None:
    value = data.to_data() if isinstance(data, Record) else [each.to_data() for each in data]
    layout = (None, (",", ":")) if invocation.json else (2, None)
    text = json.dumps(value, ensure_ascii=False, indent=layout[0], separators=layout[1])
    streams.write(f"{encodable(text)}\n".encode())


def say(text: str, *, aside: bool = False) -> None:
    """Never wrapped, since it may hold a command to copy. An `aside` goes to stderr."""
    (streams.aside if aside else streams.say)(clean(text))


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"! {warning}", aside=True)


def show(
    blocks: "Iterable[Block]",
    width: int | None = None,
    color: bool | None = None,
    *,
    shaded: bool = False,
) -> None:
    """Unless `color` is given, there is none for a pipe, NO_COLOR or a dumb terminal."""
    from rich.console import Console
    from rich.style import Style
    from rich.text import Text

    from council_tui.render.palette import TERMINAL, Palette

    console, palette = Console(), Palette(TERMINAL)
    if color:
        console = Console(force_terminal=True, color_system="256", no_color=False)
    elif color is False or console.no_color:
        console = Console(color_system=None)
    if shaded:
        # Both are set, since the terminal's own colours are unknown.
        palette.shade = Style(color="grey85", bgcolor="grey15")
        palette.muted = Style(color="grey58")
    for block in blocks:
        for row in block.rows(width or console.width, palette):
            line = Text.assemble(*((text, style or "") for text, style, _ in row.segments))
            if not (shaded and console.color_system):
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


def agrees(question: str, *, unattended: bool = False) -> bool:
    """`unattended` is the answer where there is no terminal to ask at."""
    if not sys.stdin.isatty():
        return unattended
    print(clean(f"{question} [y/N] "), end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
