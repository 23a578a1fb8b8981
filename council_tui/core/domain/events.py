"""The lines of an execution's event stream."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from council_tui.core.domain.failures import FailureType
from council_tui.core.domain.record import Count, Record
from council_tui.core.domain.results import CheckStatus, Outcome
from council_tui.core.domain.token_cost import Usage


class BaseEvent(Record):
    """The stream writer stamps these fields on every line."""

    t: datetime | None = None
    execution_id: str = ""
    role: str = ""
    model: str | None = None
    attempt: int | None = None


class AnyEvent(BaseEvent):
    """A line of a kind, or a shape, that this release does not know."""

    kind: str


class Started(BaseEvent):
    kind: Literal["started"] = "started"
    reasoning_level: str | None = None


class AssistantText(BaseEvent):
    kind: Literal["assistant_text"] = "assistant_text"
    text: str
    reasoning: bool | None = None
    line: int | None = None


class ToolStarted(BaseEvent):
    kind: Literal["tool_started"] = "tool_started"
    tool: str
    call_id: str = ""
    args_summary: str | None = None


class ToolFinished(BaseEvent):
    kind: Literal["tool_finished"] = "tool_finished"
    tool: str
    call_id: str = ""
    ok: bool
    added: int | None = None
    removed: int | None = None


class ToolOutput(BaseEvent):
    """A fragment while `streaming`; otherwise the whole result, in place of `tool_finished`."""

    kind: Literal["tool_output"] = "tool_output"
    tool: str
    call_id: str = ""
    text: str
    line: int | None = None
    streaming: bool | None = None
    ok: bool | None = None
    added: int | None = None
    removed: int | None = None
    omitted_bytes: int | None = None
    args_summary: str | None = None
    args_text: str | None = None


class Note(BaseEvent):
    """An event that is one piece of text."""

    kind: Literal[
        "interaction_opened",
        "interaction_answered",
        "steered",
        "retrying",
        "stream_truncated",
        "model_switched",
        "compacted",
        "instructions",
    ]
    text: str = ""
    tool: str | None = None


class Warned(BaseEvent):
    kind: Literal["attention"] = "attention"
    code: str = ""
    text: str = ""
    tool_calls: int = 0
    tool_errors: int = 0
    budget_fraction_used: float | None = None
    nudged_expert: bool | None = None


class UsageReported(BaseEvent):
    """The execution's running total, after each reply. It also ends that reply's narration."""

    kind: Literal["usage"] = "usage"
    usage: Usage


class Check(BaseEvent):
    kind: Literal["check"] = "check"
    status: CheckStatus | Literal["running"]
    command: str | None = None
    exit_code: int | None = None
    text: str | None = None


class Ended(BaseEvent):
    kind: Literal["completed", "failed", "stopped"]
    status: Outcome
    failure_type: FailureType | None = None
    duration_ms: Count


class Final(BaseEvent):
    kind: Literal["delegation_final"] = "delegation_final"


Event = Annotated[
    Started
    | AssistantText
    | ToolStarted
    | ToolFinished
    | ToolOutput
    | Note
    | Warned
    | UsageReported
    | Check
    | Ended
    | Final,
    Field(discriminator="kind"),
]
