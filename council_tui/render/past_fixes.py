"""A calibration on past fixes: its quote, its progress, and its table and plot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from council_tui.core import HistoryProgress, HistoryQuote, HistoryReport
from council_tui.core.calibration.history_report import ModelResult
from council_tui.core.domain.text import listing, money, plural
from council_tui.render.blocks import Block, Entry, Paragraph, Phrase, styled
from council_tui.render.cells import Row, fit, text_of
from council_tui.render.palette import Palette

_WIDEST, _PLOT_ROWS, _MARGIN = 100, 11, 6


def quote_lines(quote: HistoryQuote) -> list[str]:
    work = f"{plural(len(quote.models), 'model')} on up to {plural(quote.commits, 'past commit')}"
    earlier = f", after {quote.done} made earlier" if quote.done else ""
    return [
        f"{work}: {plural(quote.attempts, 'attempt')}{earlier}. {cost_of(quote)}",
        f"The models are {listing(quote.models)}. They are graded with `{quote.check}`.",
        *(f"{key} is left out: {why}" for key, why in list(quote.left_out.items())[:8]),
    ]


def cost_of(quote: HistoryQuote) -> str:
    limit = f"It stops at {money(quote.limit_usd) if quote.limit_usd else 'budget.jobUsd'}."
    if quote.expected_usd is None:
        return f"A price is unknown, so the cost is too. {limit}"
    if not quote.expected_usd:
        return "That costs no money."
    return f"That should cost about {money(quote.expected_usd)}. {limit}"


def progress_line(progress: HistoryProgress) -> str:
    where = f"[{progress.done}/{progress.total}]"
    if progress.model is None:
        return f"{where} Running the tests of {progress.commit}"
    doing = {None: "▶ {} is at work on", True: "✓ {} solved", False: "✗ {} did not solve"}
    return f"{where} {doing[progress.solved].format(progress.model)} {progress.commit}"


def report_blocks(report: HistoryReport) -> list[Block]:
    warnings = [Paragraph(each, "warning", "!") for each in report.warnings or ()]
    if not (models := report.models):
        return [Paragraph("No attempt has been graded yet.", "muted"), *warnings]
    lettered = list(zip(ascii_uppercase + "·" * len(models), models, strict=False))
    heading = _columns("solved", "95% interval", "an attempt")
    blocks: list[Block] = [_Row([("  Model", "strong")], [(heading, "muted")])]
    for letter, each in lettered:
        spent = "?" if each.cost_usd is None else money(each.cost_usd)
        figures = _columns(
            f"{each.solved} of {each.attempts}", f"{each.low:.0%} to {each.high:.0%}", spent
        )
        blocks.append(_Row([(f"{letter} ", "accent"), (each.model, "plain")], [(figures, "plain")]))
    priced = [(letter, each) for letter, each in lettered if each.cost_usd is not None]
    blocks += [Paragraph(), *warnings, Paragraph(_reading(report))]
    return [*blocks, Paragraph(), _Plot(priced)] if priced else blocks


def _reading(report: HistoryReport) -> str:
    best, *others = report.models
    used = "Staffing takes these results into account."
    if not (rivals := [each.model for each in others if each.high >= best.low]):
        return f"{best.model} is clearly the best here. {used}" if others else used
    if others[0].rate == best.rate:
        return f"No model is ahead of all the others yet. More commits would tell more. {used}"
    return (
        f"With {plural(report.commits, 'commit')}, the lead of {best.model} over "
        f"{listing(rivals, 3)} may be luck. {used}"
    )


def _columns(*cells: str) -> str:
    return "".join(cell.rjust(width) for cell, width in zip(cells, (10, 14, 12), strict=True))


class _Row(Entry):
    def rows(self, width: int, palette: Palette) -> list[Row]:
        rows = super().rows(min(width, _WIDEST), palette)
        return [Row(fit(row.segments, width), row.text) for row in rows]


@dataclass(eq=False, slots=True)
class _Plot(Block):
    """Each model's letter at its solve rate and cost, on a bar as tall as its interval."""

    models: Sequence[tuple[str, ModelResult]]

    def rows(self, width: int, palette: Palette) -> list[Row]:
        room = max(len(self.models), min(width, _WIDEST) - _MARGIN - 1)
        grid = [[" "] * room for _ in range(_PLOT_ROWS)]
        axis, free = [" "] * (room + 10), list(range(room))
        for letter, each, wanted in self._placed(room):
            free.remove(column := min(free, key=lambda place: abs(place - wanted)))
            low, rate, high = (
                round(n * (_PLOT_ROWS - 1)) for n in (each.low, each.rate, each.high)
            )
            for row in range(low, high + 1):
                grid[row][column] = letter if row == rate else "│"
            label = money(each.cost_usd or 0)
            start = max(0, min(column - len(label) // 2, room - len(label)))
            if set(axis[max(0, start - 1) : start + len(label) + 1]) == {" "}:
                axis[start : start + len(label)] = label
        lines: list[Phrase] = []
        for row in reversed(range(_PLOT_ROWS)):
            scale = f"{row * 10:>3}% ┤" if row % 5 == 0 else "     │"
            cells: Phrase = [(cell, "muted" if cell in " │" else "accent") for cell in grid[row]]
            lines.append([(scale, "muted"), *cells])
        below = ("     └" + "─" * room, " " * _MARGIN + "".join(axis).rstrip())
        caption = " " * _MARGIN + "Solved, against the cost of an attempt on a logarithmic scale"
        lines += [[(text, "muted")] for text in (*below, caption)]
        drawn = (styled(line, palette) for line in lines)
        return [Row(fit(line, width), text_of(line).rstrip()) for line in drawn]

    def _placed(self, room: int) -> list[tuple[str, ModelResult, float]]:
        """Cheapest first. One that costs nothing is put to the left of them all."""
        costs = [each.cost_usd or 0 for _, each in self.models]
        floor = min(filter(None, costs), default=1) / 4
        logs = [math.log(cost or floor) for cost in costs]
        span = max(max(logs) - min(logs), 1)
        places = [4 + (log - min(logs)) / span * (room - 9) for log in logs]
        placed = [(*model, place) for model, place in zip(self.models, places, strict=True)]
        return sorted(placed, key=lambda each: each[2])
