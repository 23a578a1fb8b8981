"""Folding an event stream into blocks."""

from collections.abc import Iterable

from council_tui.core import Event
from council_tui.core.domain import events
from council_tui.core.domain.text import plural
from council_tui.render.blocks import Block, Paragraph, Shaded
from council_tui.render.figures import CHECKS, line_counts
from council_tui.render.narration import FENCE, Narration
from council_tui.render.palette import Tone

# A line that never ends is continued in a new block, so that drawing its end stays cheap.
_LONGEST_LINE = 4000
_NOTES: dict[str, tuple[str, Tone]] = {
    "interaction_opened": ("◆", "warning"),
    "interaction_answered": ("↳", "accent"),
    "steered": ("»", "accent"),
    "model_switched": ("⇄", "accent"),
    "compacted": ("≡", "muted"),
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


class Transcript:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        # Whether new tool blocks start open.
        self.unfolded = False
        self._line: Narration | None = None
        self._language: str | None = None
        self.running: Shaded | None = None

    @property
    def settled(self) -> int:
        """How many blocks are there to stay. Only a running call among them can still change."""
        last = self.blocks[-1] if self.blocks else None
        is_open = isinstance(last, Narration) and (last is self._line or not last.text)
        return len(self.blocks) - is_open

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
        if self._line and self._line.reasoning != reasoning:
            self._end_reply()
        for number, piece in enumerate(text.split("\n")):
            if number:
                self._end_line()
            if piece:
                if self._line is None or len(self._line.text) > _LONGEST_LINE:
                    self._line = Narration("", self._language, reasoning)
                    self.blocks.append(self._line)
                self._line.text += piece

    def _end_line(self) -> None:
        line, self._line = self._line, None
        if line is None:
            last = self.blocks[-1] if self.blocks else None
            if self._language is not None or (isinstance(last, Narration) and last.text):
                self.blocks.append(Narration("", self._language))
        elif fence := FENCE.match(line.text):
            self.blocks.pop()
            self._language = fence[1].lower() if self._language is None else None

    def _end_reply(self) -> None:
        if self._line:
            self._end_line()
        self._language = None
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
            block.output, block.outcome = event.text or "", [(f"{sign} {event.status}", block.tone)]
            self.running = None
