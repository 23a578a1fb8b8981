"""Turning what an expert does into stream events, at the content level the operator chose."""

import asyncio
import json
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import get_args

from council_tui.core.agents.agent import ToolOutcome
from council_tui.core.domain import events
from council_tui.core.domain.config import ContentLevel, Observability
from council_tui.core.domain.conversation import (
    AssistantMessage,
    Delta,
    Message,
    Restart,
    TextDelta,
    ToolCall,
    ToolResult,
)
from council_tui.core.domain.key_redaction import KeyGuard
from council_tui.core.domain.results import Attention, Evidence
from council_tui.core.domain.runs import Run
from council_tui.core.domain.text import clean, encodable, keep_ends, keep_tail, one_line
from council_tui.core.domain.thinking import ThinkingSplitter
from council_tui.core.domain.token_cost import Usage
from council_tui.core.providers.wire_formats.sendable_history import without_reasoning
from council_tui.core.store.conversations import SavingRules
from council_tui.core.store.transcript_streams import StreamWriter

_NONE, _ASSISTANT, _TOOL_TAIL, _TRANSCRIPT, _ARGS = range(5)
_SUMMARY_KEYS = (
    "command",
    "script",
    "path",
    "file",
    "file_path",
    "filePath",
    "dir",
    "pattern",
    "query",
    "url",
)
_FLUSH_SECONDS = 0.1
_SENTENCE_END = re.compile(r"[\n.!?。！？]\s*$")


class _Batcher:
    """Gathers a stream of small pieces into events, and never lets a key through in halves."""

    def __init__(self, guard: KeyGuard, emit: Callable[[str], None]) -> None:
        self._guard, self._emit = guard, emit
        self._text = ""
        self._timer: asyncio.TimerHandle | None = None

    def add(self, text: str) -> None:
        self._text += encodable(text)
        size = len(self._text.encode())
        if size >= 600 or (size >= 80 and _SENTENCE_END.search(self._text[-8:])):
            self.flush(final=False)
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_FLUSH_SECONDS, self.flush, False)

    def flush(self, final: bool = True) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        text, self._text = self._guard.redact_stream(self._text)
        if final:
            text, self._text = text + self._text, ""
        if text:
            self._emit(text)


def saving_rules(run: Run, settings: Observability, guard: KeyGuard) -> SavingRules | None:
    """For its conversation. None if recording does not allow saving that."""

    def trim(message: Message) -> Message:
        if isinstance(message, ToolResult):
            return replace(message, text=keep_ends(message.text, settings.content_event_bytes)[0])
        if isinstance(message, AssistantMessage) and not settings.record_reasoning:
            return without_reasoning(message)
        return message

    is_allowed = settings.saves_conversation_of(run.role)
    return SavingRules(settings.content_file_bytes, trim, guard.redact) if is_allowed else None


class Recorder:
    def __init__(self, path: Path, run: Run, settings: Observability, guard: KeyGuard) -> None:
        self._settings, self._guard = settings, guard
        levels: tuple[ContentLevel, ...] = get_args(ContentLevel)
        self._level = levels.index(settings.level_for(run.role))
        limits = (settings.content_file_bytes, None) if self._level else (262_144, 2000)
        self._writer = StreamWriter(path, run, *limits) if settings.recording else None
        self._reasoning = False
        self._splitter = ThinkingSplitter()
        self._call: ToolCall | None = None
        self._fragment_bytes = 0
        self._narration = _Batcher(guard, self._write_narration)
        self._output = _Batcher(guard, self._write_fragment)
        # Shortens the workspace's path in tool lines, once there is a workspace.
        self.shorten: Callable[[str], str] = str

    def write(self, event: events.Event) -> None:
        self._narration.flush()
        self._emit(event)

    def delta(self, delta: Delta) -> None:
        if isinstance(delta, Restart):
            self._splitter = ThinkingSplitter()
            self.write(events.Note(kind="retrying", text=one_line(delta.reason, 1000)))
        elif self._level >= _ASSISTANT:
            self._narrate([delta] if delta.reasoning else self._splitter.feed(delta.text))

    def _narrate(self, pieces: list[TextDelta]) -> None:
        for piece in pieces:
            if self._settings.record_reasoning or not piece.reasoning:
                if piece.reasoning != self._reasoning:
                    self._narration.flush()
                    self._reasoning = piece.reasoning
                self._narration.add(piece.text)

    def replied(self, text: str, total: Usage) -> None:
        self._narrate(self._splitter.rest())
        self._splitter = ThinkingSplitter()
        if self._level == _NONE and text.strip():
            self.write(events.AssistantText(text=one_line(self._guard.redact(text), 400)))
        self.write(events.UsageReported(usage=total))

    def tool_started(self, call: ToolCall) -> None:
        self._call, self._fragment_bytes = call, 0
        fields = self._names(call) | {"args_summary": self._summary(call)}
        self.write(events.ToolStarted.model_validate(fields))

    def tool_output(self, text: str) -> None:
        # The finished result follows anyway, so a flood need not fill the stream's allowance.
        if self._level >= _TOOL_TAIL and self._fragment_bytes < self._settings.content_event_bytes:
            self._fragment_bytes += len(text.encode())
            self._output.add(text)

    def tool_finished(self, call: ToolCall, outcome: ToolOutcome) -> None:
        self._output.flush()
        self._call = None
        result = {"ok": outcome.ok, "added": outcome.added, "removed": outcome.removed}
        if self._level < _TOOL_TAIL:
            self.write(events.ToolFinished.model_validate(self._names(call) | result))
            return
        limit = self._settings.content_event_bytes
        cut = keep_ends if self._level >= _TRANSCRIPT else keep_tail
        text, omitted = cut(self.shorten(outcome.text), limit)
        event = events.ToolOutput.model_validate(self._names(call) | result | {"text": text})
        event.omitted_bytes = omitted or None
        if self._level == _ARGS:
            arguments = encodable(json.dumps(call.arguments, ensure_ascii=False))
            event.args_text = keep_ends(self._guard.redact(arguments), limit)[0]
        else:
            event.args_summary = self._summary(call)
        self.write(event)

    def checked(self, check: Evidence) -> None:
        said = [check.output_tail, check.summary if check.cannot_run else None]
        output = "\n".join(filter(None, said)) or None if self._level >= _TOOL_TAIL else None
        self.write(
            events.Check(
                status=check.status,
                command=self._command(check.command),
                exit_code=check.exit_code,
                text=output and self.shorten(output),
            )
        )

    def checking(self, command: str) -> None:
        self.write(events.Check(status="running", command=self._command(command)))

    def steered(self, text: str) -> None:
        shown = keep_ends(clean(self._guard.redact(text)), 4000)[0] if self._level else ""
        self.write(events.Note(kind="steered", text=shown))

    def warned(self, warning: Attention) -> None:
        self.write(events.Warned.model_validate(warning.to_data() | {"text": warning.detail}))

    def close(self, run: Run) -> None:
        self._output.flush()
        if result := run.result:
            metadata = result.execution_metadata
            ended = events.Ended(
                kind="failed" if result.status == "failed" else "completed",
                status=result.status,
                failure_type=metadata.failure_type,
                duration_ms=metadata.duration_ms,
            )
            ended.kind = "stopped" if metadata.stopped_by_expert else ended.kind
            self.write(ended)
        self.write(events.Final())
        if self._writer:
            self._writer.close()

    def _emit(self, event: events.Event) -> None:
        if self._writer:
            self._writer.write(event)

    def _write_narration(self, text: str) -> None:
        text = keep_ends(text, self._settings.content_event_bytes)[0]
        self._emit(events.AssistantText(text=text, reasoning=self._reasoning or None))

    def _write_fragment(self, text: str) -> None:
        if self._call:
            text = keep_tail(self.shorten(text), self._settings.content_event_bytes)[0]
            names = self._names(self._call)
            self._emit(events.ToolOutput.model_validate(names | {"text": text, "streaming": True}))

    def _names(self, call: ToolCall) -> dict[str, str]:
        return {
            "tool": one_line(self._guard.redact(call.name), 60),
            "call_id": one_line(call.id, 200),
        }

    def _command(self, command: str | None) -> str | None:
        hidden = self._settings.redact_tool_args or not command
        return None if hidden else one_line(self._guard.redact(command or ""), 160)

    def _summary(self, call: ToolCall) -> str | None:
        given = (call.arguments.get(key) for key in _SUMMARY_KEYS)
        first = next((value for value in given if isinstance(value, str) and value != "."), "")
        pattern = call.arguments.get("pattern")
        if call.name in ("grep", "find") and isinstance(pattern, str):
            scopes = (call.arguments.get(key) for key in ("path", "glob"))
            where = " ".join(each for each in scopes if isinstance(each, str) and each != ".")
            first = f"{pattern} in {where.strip()}" if where.strip() else pattern
        return self._command(self.shorten(first))
