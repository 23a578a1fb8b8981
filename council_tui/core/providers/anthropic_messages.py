"""Anthropic's Messages format."""

import re

from council_tui.core.domain.conversation import (
    AssistantMessage,
    Conversation,
    Image,
    Message,
    Reply,
    TextDelta,
    ToolResult,
    UserMessage,
)
from council_tui.core.domain.models import Usage
from council_tui.core.providers.errors import ProviderError, overflow
from council_tui.core.providers.roster import Connection
from council_tui.core.providers.wire import Json, PartialCall, complete_calls

_DEFAULT_MAX_TOKENS = 8192
_USAGE_FIELDS = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cache_read_input_tokens": "cache_read_tokens",
    "cache_creation_input_tokens": "cache_write_tokens",
}
_THINKING_BUDGETS = {"low": 2048, "medium": 8192, "high": 16384}
# Claude 3 to 4.5 take a token budget for thinking. Later models refuse one and take an effort.
_TAKES_A_BUDGET = re.compile(r"claude-3|claude-[a-z]+-4(?:[-.][0-5])?(?:-\d{8}|-latest)?$")


class AnthropicMessages:
    chat_path = "/v1/messages"
    models_path = "/v1/models?limit=1000"

    def headers(self, api_key: str) -> dict[str, str]:
        return {"anthropic-version": "2023-06-01"} | ({"x-api-key": api_key} if api_key else {})

    def body(self, conversation: Conversation, connection: Connection) -> Json:
        turns: list[Json] = []
        for message in conversation.messages:
            role = "assistant" if isinstance(message, AssistantMessage) else "user"
            if not turns or turns[-1]["role"] != role:
                turns.append({"role": role, "content": []})
            turns[-1]["content"] += _blocks(message, connection.origin)
        tools = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in conversation.tools
        ]
        if connection.cache and tools:
            # An agent resends all this on its next turn, when it is read at the cache price.
            turns[-1]["content"][-1]["cache_control"] = {"type": "ephemeral"}
        first = conversation.messages[0]
        if attached := len(first.attachments) if isinstance(first, UserMessage) else 0:
            if connection.cache:
                turns[0]["content"][attached - 1]["cache_control"] = {"type": "ephemeral"}
        elif not tools and len(conversation.messages) == 1:
            turns[0]["content"] = first.text
        body: Json = {
            "model": connection.model,
            "max_tokens": connection.max_tokens or _DEFAULT_MAX_TOKENS,
            "system": conversation.system or None,
            "messages": turns,
            "tools": tools or None,
            "stream": True,
            "temperature": connection.temperature,
        }
        if level := conversation.reasoning_level:
            thinking = _thinking(level, connection.model, body["max_tokens"])
            if "output_config" in thinking or not _began_unthinking(
                conversation, connection.origin
            ):
                body |= thinking | {"temperature": None}
        return {name: value for name, value in body.items() if value is not None}

    def reader(self, origin: str) -> "_Reader":
        return _Reader(origin)


def _thinking(level: str, model: str, max_tokens: int) -> Json:
    if "claude" in model and not _TAKES_A_BUDGET.search(model):
        # Unless a summary is asked for, these think in silence and look stalled.
        thinking = {"type": "adaptive", "display": "summarized"}
        return {"thinking": thinking, "output_config": {"effort": level}}
    budget = _THINKING_BUDGETS[level]
    return {
        "thinking": {"type": "enabled", "budget_tokens": budget},
        "max_tokens": max_tokens + budget,
    }


def _began_unthinking(conversation: Conversation, origin: str) -> bool:
    """A run of tool calls must open with a thinking block, which a switch or a summary loses."""
    first = None
    for each in reversed(conversation.messages):
        if isinstance(each, AssistantMessage):
            if not each.calls:
                break
            first = each
    own = first.opaque if first and first.origin == origin else None
    return first is not None and not (own and own.get("thinking"))


def _part(part: str | Image) -> Json:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    source = {"type": "base64", "media_type": part.media_type, "data": part.base64}
    return {"type": "image", "source": source}


def _blocks(message: Message, origin: str) -> list[Json]:
    if isinstance(message, UserMessage):
        return [*map(_part, message.attachments), _part(message.text)]
    if isinstance(message, ToolResult):
        result = {"type": "tool_result", "tool_use_id": message.call_id}
        return [result | {"content": message.text, "is_error": not message.ok}]
    own = message.opaque if message.origin == origin and message.opaque else {}
    text = [{"type": "text", "text": message.text}] if message.text.strip() else []
    calls = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        for call in message.calls
    ]
    return [*own.get("thinking", ()), *text, *calls]


class _Reader:
    def __init__(self, origin: str) -> None:
        self._origin = origin
        self._text: list[str] = []
        self._thinking: dict[int, Json] = {}
        self._calls: dict[int, PartialCall] = {}
        self._stop_reason: str | None = None
        self._usage: dict[str, int] = {}

    def feed(self, event: Json) -> list[TextDelta]:
        match event.get("type"):
            case "message_start":
                self._count(event["message"].get("usage"))
            case "content_block_start":
                return self._open(event["index"], event["content_block"])
            case "content_block_delta":
                return self._extend(event["index"], event["delta"])
            case "message_delta":
                self._stop_reason = event["delta"].get("stop_reason") or self._stop_reason
                self._count(event.get("usage"))
            case "message":
                self._stop_reason = event.get("stop_reason") or "end_turn"
                self._count(event.get("usage"))
                blocks = enumerate(event["content"])
                return [delta for index, block in blocks for delta in self._open(index, block)]
        return []

    @property
    def ended(self) -> bool:
        return self._stop_reason is not None

    @property
    def usage(self) -> Usage:
        return Usage.model_validate(self._usage)

    @property
    def calls(self) -> list[PartialCall]:
        return list(self._calls.values())

    def finish(self) -> Reply:
        if self._stop_reason == "model_context_window_exceeded":
            raise overflow()
        if self._stop_reason == "refusal":
            raise ProviderError("The model refused the request. Reword it or use another model.")
        truncated = self._stop_reason == "max_tokens"
        message = AssistantMessage(
            "".join(self._text),
            complete_calls(self.calls, truncated),
            self._origin,
            {"thinking": list(self._thinking.values())},
        )
        return Reply(message, self.usage, truncated)

    def _open(self, index: int, block: Json) -> list[TextDelta]:
        if block["type"] == "tool_use":
            self._calls[index] = PartialCall(str(block.get("id") or ""), str(block["name"]))
            self._calls[index].add(block.get("input"))
        elif block["type"] in ("thinking", "redacted_thinking"):
            self._thinking[index] = dict(block)
            return [TextDelta(str(block["thinking"]), True)] if block.get("thinking") else []
        elif block.get("text"):
            return self._extend(index, {"type": "text_delta", "text": block["text"]})
        return []

    def _extend(self, index: int, delta: Json) -> list[TextDelta]:
        match delta["type"]:
            case "text_delta":
                self._text.append(str(delta["text"]))
                return [TextDelta(self._text[-1])]
            case "input_json_delta":
                self._calls[index].add(delta["partial_json"])
            case "thinking_delta" | "signature_delta":
                name, block = delta["type"].removesuffix("_delta"), self._thinking[index]
                block[name] = block.get(name, "") + delta[name]
                return [TextDelta(delta[name], reasoning=True)] if name == "thinking" else []
        return []

    def _count(self, usage: Json | None) -> None:
        # The counts are running totals, so a later one replaces an earlier one.
        for theirs, ours in _USAGE_FIELDS.items():
            if usage and usage.get(theirs) is not None:
                self._usage[ours] = usage[theirs]
