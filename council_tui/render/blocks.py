"""What every pane is made of: blocks that can draw themselves at any width."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.segment import Segment

from council_tui.render.cells import Line, Row, displayable, fit, span, text_of, wrap
from council_tui.render.palette import Palette, Tone

# Outside text is welcome in a phrase: it is made safe when it is drawn.
Phrase = Sequence[tuple[str, Tone]]

_ROWS_A_LINE = 3


class Block:
    __slots__ = ()

    @property
    def revision(self) -> object:
        """Differs whenever the rows would."""
        return None

    @property
    def searchable(self) -> str:
        return ""

    def rows(self, width: int, palette: Palette) -> list[Row]:
        """At least one."""
        raise NotImplementedError


def styled(phrase: Phrase, palette: Palette) -> Line:
    return [span(text, palette[tone]) for text, tone in phrase]


@dataclass(eq=False, slots=True)
class Paragraph(Block):
    """Literal text, wrapped, after an optional sign."""

    text: str = ""
    tone: Tone = "plain"
    sign: str = ""
    sign_tone: Tone | None = None

    @property
    def searchable(self) -> str:
        return self.text

    def rows(self, width: int, palette: Palette) -> list[Row]:
        sign = self.sign and f"{self.sign} "
        rows: list[Row] = []
        for line in displayable(self.text).split("\n"):
            lead = Segment(" " * len(sign) if rows else sign, palette[self.sign_tone or self.tone])
            rows += wrap([Segment(line, palette[self.tone])], width, [lead])
        return rows


@dataclass(eq=False, slots=True)
class Entry(Block):
    """One row with something at each end, and optionally a wrapped note beneath."""

    left: Phrase
    right: Phrase = ()
    # What choosing it means. An entry with none is a heading, which the cursor skips.
    value: str | None = None
    note: str = ""

    @property
    def searchable(self) -> str:
        return " ".join([*(text for text, _ in (*self.left, *self.right)), self.note])

    def rows(self, width: int, palette: Palette) -> list[Row]:
        right = [*styled(self.right, palette), Segment(" ")] if self.right else []
        line = fit(styled(self.left, palette), width, right)
        note = wrap([span(self.note, palette.muted)], width, [Segment("  ")]) if self.note else []
        return [Row(line, text_of(line).rstrip()), *note]


@dataclass(eq=False, slots=True)
class Shaded(Block):
    """A tool call or a check: a heading, and output that folds."""

    name: str
    subject: str = ""
    output: str = ""
    outcome: Phrase = ()
    tone: Tone = "accent"
    # Whether the end of the output shows even when folded.
    glimpse: bool = False
    glimpse_lines: int = 3
    unfolded: bool = False
    # Whether to show that it can be unfolded, which a printed block cannot.
    folds: bool = True

    @property
    def revision(self) -> object:
        return self.subject, self.output, self.outcome, self.tone, self.glimpse, self.unfolded

    @property
    def searchable(self) -> str:
        return f"{self.name} {self.subject}\n{self.output}"

    def rows(self, width: int, palette: Palette) -> list[Row]:
        bar, fill = Segment("▌", palette[self.tone]), palette.shade
        title = [span(self.name, palette.strong), span(f" {self.subject}")]
        fold = ("▾" if self.unfolded else "▸") if self.folds and self.output.strip() else " "
        right = [*styled(self.outcome, palette), Segment(f" {fold}", palette.muted)]
        rows = [Row(fit([bar, *title], width, right, fill), text_of(title), 1)]
        if self.unfolded:
            if "…" in text_of(rows[0].segments):
                rows += wrap([span(self.subject)], width, [bar], [bar], fill=fill, words=False)
            for line in displayable(self.output).rstrip().split("\n") if fold != " " else ():
                rows += wrap([Segment(line)], width, [bar], [bar], fill=fill, words=False)
        elif self.glimpse:
            ending = displayable(self.output[-700 * self.glimpse_lines :])
            for line in [line for line in ending.split("\n") if line.strip()][
                -self.glimpse_lines :
            ]:
                shown = [Segment(line, palette.muted)]
                rows += wrap(shown, width, [bar], [bar], fill=fill)[:_ROWS_A_LINE]
        return rows
