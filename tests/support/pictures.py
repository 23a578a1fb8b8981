"""A terminal's screen as a PNG. Each character is placed at its cell, so Chinese lines up."""

import subprocess
from html import escape
from itertools import groupby

from council_tui.render.palette import DARK

_WIDTH, _HEIGHT, _MARGIN = 9.6, 20, 10
_FONTS = "'Fira Code','DejaVu Sans Mono','Noto Sans Mono CJK SC',monospace"


def save_png(screen, path):
    """`screen` is a pyte screen. Needs rsvg-convert."""
    shapes = []
    for y in range(screen.lines):
        cells = [(x, screen.buffer[y][x]) for x in range(screen.columns)]
        top = _MARGIN + y * _HEIGHT
        for fill, group in groupby(cells, lambda cell: _colours(cell[1])[1]):
            xs = [x for x, _ in group]
            shapes.insert(
                0,
                f'<rect x="{_MARGIN + xs[0] * _WIDTH}" y="{top}" width="{len(xs) * _WIDTH}" '
                f'height="{_HEIGHT}" fill="{fill}" shape-rendering="crispEdges"/>',
            )
        for x, cell in cells:
            if cell.data.strip():
                looks = ' font-weight="bold"' * cell.bold + ' font-style="italic"' * cell.italics
                looks += ' text-decoration="line-through"' * cell.strikethrough
                shapes.append(
                    f'<text x="{_MARGIN + x * _WIDTH}" y="{top + 15}" '
                    f'fill="{_colours(cell)[0]}"{looks}>{escape(cell.data)}</text>'
                )
    size = screen.columns * _WIDTH + 2 * _MARGIN, screen.lines * _HEIGHT + 2 * _MARGIN
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{size[0]}" height="{size[1]}" '
        f'font-family="{_FONTS}" font-size="16">{"".join(shapes)}</svg>'
    )
    command = ["rsvg-convert", "--background-color", DARK.background, "--output", str(path)]
    subprocess.run(command, input=svg.encode(), check=True)


def _colours(cell):
    defaults = DARK.text, DARK.background
    named = (
        default if c == "default" else c
        for c, default in zip((cell.fg, cell.bg), defaults, strict=True)
    )
    pair = [f"#{c}" if len(c) == 6 and set(c) <= set("0123456789abcdef") else c for c in named]
    return pair[::-1] if cell.reverse else pair
