"""Folding an event stream into blocks."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from rich.segment import Segment

from council_tui.core import Event
from council_tui.core.domain import events
from council_tui.core.domain.text import plural
from council_tui.render.blocks import Block, Paragraph, Shaded
from council_tui.render.cells import Row, fit
from council_tui.render.figures import CHECKS, line_counts
from council_tui.render.markdown import FENCE, Narration
from council_tui.render.palette import Palette, Tone
from council_tui.render.table import Table, may_be_row

# A line that never ends is continued in a new block, so that drawing its end stays cheap.
_LONGEST_LINE = 4000
# So is a table, under its heading again.
_LONGEST_TABLE = 100
_NOTES: dict[str, tuple[str, Tone]] = {
    "interaction_opened": ("◆", "warning"),
    "interaction_answered": ("↳", "accent"),
    "steered": ("»", "accent"),
    "model_switched": ("⇄", "accent"),
    "compacted": ("≡", "muted"),
    "instructions": ("§", "muted"),
    "retrying": ("↻", "warning"),
    "stream_truncated": ("…", "warning"),
}


def warning_block(detail: str, nudged: bool | None) -> Block:
    return Paragraph(detail + " Council has nudged it." * bool(nudged), "warning", "!")


def prose(text: str) -> list[Block]:
    """A whole reply, drawn as it would be in a transcript."""
    folded = Transcript()
    folded._narrate(text, False)
    folded._end_reply()
    return folded.blocks


@dataclass(eq=False, slots=True)
class Markdown(Block):
    """A finished piece of Markdown as one block, after an optional sign."""

    text: str
    sign: str = ""
    sign_tone: Tone = "plain"

    @property
    def searchable(self) -> str:
        return self.text

    def rows(self, width: int, palette: Palette) -> list[Row]:
        sign, rows = self.sign and f"{self.sign} ", list[Row]()
        for block in prose(self.text) or [Paragraph()]:
            for row in block.rows(max(1, width - len(sign)), palette):
                lead = Segment(" " * len(sign) if rows else sign, palette[self.sign_tone])
                segments = fit([lead, *row.segments], width)
                rows.append(replace(row, segments=segments, start=row.start + len(sign)))
        return rows


class Transcript:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        # Whether new tool blocks start open.
        self.unfolded = False
        self._line: Narration | None = None
        self._language: str | None = None
        # The last whole line, if it may head a table, or the table that it is part of.
        self._tabular: Narration | Table | None = None
        self.running: Shaded | None = None

    @property
    def settled(self) -> int:
        """How many blocks are there to stay. Only a running call among them can still change."""
        last = self.blocks[-1] if self.blocks else None
        is_open = isinstance(last, Narration) and (last is self._line or not last.text)
        return len(self.blocks) - is_open - (self._tabular is not None)

    def add(self, batch: Iterable[Event]) -> None:
        for event in batch:
            if event.kind == "assistant_text":
                line, text = self._line, event.text
                # Nearly every event only adds to the current line of prose.
                adds = line and not (line.reasoning or event.reasoning or "\n" in text)
                if line and adds and len(line.text) <= _LONGEST_LINE:
                    line.text += text
                else:
                    self._narrate(text, bool(event.reasoning))
                continue
            self._end_reply()
            match event:
                case events.ToolStarted():
                    self._open(event.tool, event.args_summary)
                case events.ToolOutput() | events.ToolFinished():
                    self._tool(event)
                case events.Check():
                    self._check(event)
                case events.Warned():
                    self.blocks.append(warning_block(event.text, event.nudged_expert))
                case events.Note():
                    sign, tone = _NOTES[event.kind]
                    text = event.text or event.kind.replace("_", " ").capitalize()
                    self.blocks.append(Paragraph(text, tone, sign))

    def end(self) -> None:
        """The execution is over, so whatever was running no longer is."""
        if block := self.running:
            block.outcome, block.tone, self.running = [("stopped", "muted")], "muted", None

    def _narrate(self, text: str, reasoning: bool) -> None:
        if (self._line and self._line.reasoning != reasoning) or (reasoning and self._tabular):
            self._end_reply()
        for number, piece in enumerate(text.split("\n")):
            if number:
                self._end_line()
            if piece:
                if self._line is None or len(self._line.text) > _LONGEST_LINE:
                    self._tabular = None if self._line else self._tabular
                    self._line = Narration("", self._language, reasoning)
                    self.blocks.append(self._line)
                self._line.text += piece

    def _end_line(self) -> None:
        line, self._line = self._line, None
        above, self._tabular = self._tabular, None
        if line is None:
            last = self.blocks[-1] if self.blocks else None
            if self._language is not None or above or (isinstance(last, Narration) and last.text):
                self.blocks.append(Narration("", self._language))
        elif fence := FENCE.match(line.text):
            self.blocks.pop()
            self._language = fence[1].lower() if self._language is None else None
        elif line.language is None and not line.reasoning and may_be_row(line.text):
            self._tabular = self._tabulate(above, line)

    def _tabulate(self, above: Narration | Table | None, line: Narration) -> Narration | Table:
        if isinstance(above, Table):
            self.blocks.pop()
            if len(above.body) == _LONGEST_TABLE:
                self.blocks.append(above := replace(above, body=[]))
            above.add(line.text)
            return above
        if above and (table := Table.opened_by(above.text, line.text)):
            self.blocks[-2:] = [table]
            return table
        return line

    def _end_reply(self) -> None:
        if self._line:
            self._end_line()
        self._language = self._tabular = None
        if self.blocks and isinstance(last := self.blocks[-1], Narration) and not last.text:
            self.blocks.pop()

    def _open(self, tool: str, subject: str | None) -> Shaded:
        name, runs = ("$" if tool == "bash" and subject else tool), tool in ("bash", "check")
        block = Shaded(name, subject or "", outcome=[("running", "accent")], glimpse=runs)
        block.unfolded, self.running = self.unfolded, block
        self.blocks.append(block)
        return block

    def _tool(self, event: events.ToolOutput | events.ToolFinished) -> None:
        block = self.running or self._open(event.tool, None)
        if isinstance(event, events.ToolOutput):
            if event.streaming:
                block.output += event.text
                return
            block.subject = block.subject or event.args_summary or ""
            block.output = event.text.removesuffix("[exit code 0]").rstrip()
        self.running, block.tone = None, "muted"
        if event.ok is False:
            block.outcome, block.tone, block.glimpse = [("✗ failed", "bad")], "bad", True
        elif event.added is not None:
            block.outcome = line_counts(event.added, event.removed or 0)
        elif block.output and not block.glimpse:
            block.outcome = [(plural(block.output.count("\n") + 1, "line"), "muted")]
        else:
            block.outcome = [("✓", "good")]
        if isinstance(event, events.ToolOutput) and event.args_text:
            block.output = f"{event.args_text}\n{block.output}"

    def _check(self, event: events.Check) -> None:
        block = self.running or self._open("check", event.command)
        if event.status != "running":
            sign, _, block.tone = CHECKS[event.status]
            word = event.status.replace("-", " ")
            block.output, block.outcome = event.text or "", [(f"{sign} {word}", block.tone)]
            self.running = None
