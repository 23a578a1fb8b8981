"""Colouring code."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from rich.segment import Segment
from rich.style import Style

from council_tui.render.cells import Line
from council_tui.render.palette import Palette

if TYPE_CHECKING:
    from pygments.lexer import Lexer

# Some lexers take more than linear time on one long line, such as minified code.
_LONGEST_LINE = 500


@lru_cache(256)
def lexer_for(name: str) -> "Lexer | None":
    """`name` is a file's name or a language's."""
    from pygments import lexers
    from pygments.util import ClassNotFound

    find = lexers.get_lexer_for_filename if "." in name else lexers.get_lexer_by_name
    try:
        return find(name)
    except ClassNotFound:
        return None


def highlight(lines: Sequence[str], lexer: "Lexer | None", palette: Palette) -> list[Line]:
    """The lines are read together, so a string may span several. Their text never changes."""
    plain = [[Segment(line)] for line in lines]
    if lexer is None:
        return plain
    source = "".join(f"{line if len(line) <= _LONGEST_LINE else ''}\n" for line in lines)
    coloured: list[Line] = [[]]
    for _, kind, token in lexer.get_tokens_unprocessed(source):
        style = _style(str(kind), palette)
        for number, piece in enumerate(token.split("\n")):
            if number:
                coloured.append([])
            if piece:
                coloured[-1].append(Segment(piece, style))
    for number, (line, segments) in enumerate(zip(lines, coloured, strict=False)):
        if "".join(segment.text for segment in segments) == line:
            plain[number] = segments
    return plain


@lru_cache(512)
def _style(kind: str, palette: Palette) -> Style | None:
    styles = {
        "Comment": palette.muted,
        "Keyword": palette.keyword,
        "Operator.Word": palette.keyword,
        "Literal.String": palette.literal,
        "Literal.Number": palette.warning,
        "Name.Function": palette.accent,
        "Name.Class": palette.accent,
        "Name.Tag": palette.accent,
        "Name.Builtin": palette.accent,
        "Name.Decorator": palette.warning,
        "Generic.Heading": palette.key,
        "Generic.Subheading": palette.key,
    }
    return next((style for name, style in styles.items() if kind.startswith(f"Token.{name}")), None)
