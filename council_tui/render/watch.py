"""A stream as `council watch` prints it: plain lines, or the app's own blocks."""

from collections.abc import Sequence

from council_tui.core import Event
from council_tui.core.domain import events
from council_tui.core.domain.events import AnyEvent
from council_tui.core.domain.text import clip, plural
from council_tui.render.blocks import Block, Entry, Paragraph, Shaded
from council_tui.render.cells import displayable
from council_tui.render.figures import STATUSES
from council_tui.render.transcript import Transcript

_STREAMING_LINES = 3
_INDENT = " " * 6
_NOTES = {
    "interaction_opened": "WAITING FOR HOST",
    "interaction_answered": "host answered",
    "model_switched": "now on",
    "stream_truncated": "truncated",
}


def plain_lines(event: Event | AnyEvent, max_lines: int, max_chars: int) -> list[str]:
    if event.kind in ("usage", "delegation_final"):
        return []
    said, body = _plain(event)
    lines = [line.rstrip() for line in displayable(body).split("\n") if line.strip()]
    if len(lines) == 1 and said.endswith(":"):
        said = f"{said} {clip(lines.pop(), max_chars)}"
    if isinstance(event, events.ToolOutput) and event.streaming:
        max_lines = min(max_lines, _STREAMING_LINES)
    shown = [clip(line, max_chars) for line in lines[-max_lines:]]
    if hidden := len(lines) - len(shown):
        shown.insert(0, f"… {plural(hidden, 'earlier line')} hidden")
    time = (
        f"{event.t.astimezone():%H:%M:%S}" if event.t and 1970 < event.t.year < 9999 else "--:--:--"
    )
    attempt = f"#{event.attempt}" if (event.attempt or 1) > 1 else None
    who = " ".join(filter(None, [event.role, event.model, attempt]))
    heading = displayable(f"{time} [{who}] {said}").replace("\n", " ")
    return [heading, *(_INDENT + line for line in shown)]


def _plain(event: Event | AnyEvent) -> tuple[str, str]:
    """What happened, and any text that goes beneath."""
    match event:
        case events.Started(reasoning_level=str(level)):
            return f"started (reasoning {level})", ""
        case events.AssistantText():
            return "thinks:" if event.reasoning else "says:", event.text
        case events.ToolStarted():
            return f"tool {event.tool}" + (
                f" ({event.args_summary})" * bool(event.args_summary)
            ), ""
        case events.ToolOutput(streaming=True):
            return f"tool {event.tool} running", event.text
        case events.ToolOutput() | events.ToolFinished():
            text = event.text if isinstance(event, events.ToolOutput) else ""
            return f"tool {event.tool} {'FAILED' if event.ok is False else 'ok'}", text
        case events.Warned():
            return "WARNING:", event.text + " The expert was nudged." * bool(event.nudged_expert)
        case events.Note(kind="instructions"):
            return "instructions:", event.text.removeprefix("Instructions: ")
        case events.Note():
            return f"{_NOTES.get(event.kind, event.kind)}:", event.text
        case events.Check():
            return f"check {event.status}", event.text or event.command or ""
        case events.Ended():
            return _ending(event), ""
    return event.kind, ""


def _ending(event: events.Ended) -> str:
    how = "stopped by expert" if event.kind == "stopped" else event.kind
    why = f" ({event.failure_type})" if event.failure_type else ""
    return f"{how}: {event.status}{why} in {round(event.duration_ms / 1000)}s"


class PanelStyle:
    """What is printed cannot be redrawn, so a block is handed over once it is whole."""

    def __init__(self, max_lines: int) -> None:
        self._transcript, self._max_lines = Transcript(), max_lines
        self._handed = 0
        # The call under way, and how much of its output has been shown.
        self._call: Shaded | None = None
        self._shown: int | None = None

    def feed(self, batch: Sequence[Event | AnyEvent]) -> list[Block]:
        blocks: list[Block] = []
        for event in batch:
            if isinstance(event, AnyEvent):
                continue
            if isinstance(event, events.Ended):
                self._transcript.end()
            self._transcript.add([event])
            blocks += self._finished()
            if isinstance(event, events.Started):
                blocks.append(Entry([(event.role, "strong"), (f" {event.model or ''}", "muted")]))
            elif isinstance(event, events.Ended):
                badge = STATUSES[event.status]
                blocks.append(Paragraph(_ending(event), "plain", badge.sign, badge.tone))
        return blocks + self._glimpse()

    def close(self) -> list[Block]:
        """The rest of a line that was still being written."""
        self._transcript.add([events.Final()])
        return self._finished()

    def _finished(self) -> list[Block]:
        transcript, found = self._transcript, list[Block]()
        if self._call and self._call is not transcript.running:
            found.append(self._call)
            self._call = None
        for block in transcript.blocks[self._handed : transcript.settled]:
            self._handed += 1
            if block is transcript.running:
                self._call, self._shown = transcript.running, None
            else:
                found.append(block)
        for block in found:
            if isinstance(block, Shaded):
                block.glimpse, block.glimpse_lines, block.folds = True, self._max_lines, False
        return found

    def _glimpse(self) -> list[Block]:
        call = self._call
        if call is None or self._shown == len(call.output):
            return []
        news, self._shown = call.output[self._shown :], len(call.output)
        return [Shaded(call.name, call.subject, news, call.outcome, glimpse=True, folds=False)]
