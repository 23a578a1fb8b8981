"""OpenAI's Chat Completions format, as OpenAI and its many imitators speak it."""

import json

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

_REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_text")
# Finish reasons that mean the provider failed, from OpenRouter, Zhipu and DeepSeek.
_BROKEN_OFF = ("error", "network_error", "insufficient_system_resource")


class ChatCompletions:
    chat_path = "/chat/completions"
    models_path = "/models"

    def headers(self, api_key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {api_key}"} if api_key else {}

    def body(self, conversation: Conversation, connection: Connection) -> Json:
        system = [{"role": "system", "content": conversation.system}] if conversation.system else []
        tools = [
            {
                "type": "function",
                "function": {
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": tool.parameters,
                },
            }
            for tool in conversation.tools
        ]
        # OpenAI's reasoning models refuse the older name, which is all that some others know.
        limit = "max_completion_tokens" if connection.host == "api.openai.com" else "max_tokens"
        body = {
            "model": connection.model,
            "messages": system + [_message(m, connection.origin) for m in conversation.messages],
            "stream": True,
            "stream_options": {"include_usage": True},
            "tools": tools or None,
            limit: connection.max_tokens,
            "temperature": connection.temperature,
            "reasoning_effort": conversation.reasoning_level,
        }
        return {name: value for name, value in body.items() if value is not None}

    def reader(self, origin: str) -> "_Reader":
        return _Reader(origin)


def _part(part: str | Image) -> Json:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {
        "type": "image_url",
        "image_url": {"url": f"data:{part.media_type};base64,{part.base64}"},
    }


def _message(message: Message, origin: str) -> Json:
    if isinstance(message, UserMessage):
        parts = [*map(_part, message.attachments), _part(message.text)]
        return {"role": "user", "content": parts if message.attachments else message.text}
    if isinstance(message, ToolResult):
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
    own = message.origin == origin
    sent: Json = {"role": "assistant", "content": message.text or None}
    if message.calls:
        sent["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {
                    "name": call.name,
                    "arguments": json.dumps(call.arguments, ensure_ascii=False),
                },
                **(call.opaque if own and call.opaque else {}),
            }
            for call in message.calls
        ]
    return sent | dict(message.opaque if own and message.opaque else {})


class _Reader:
    def __init__(self, origin: str) -> None:
        self._origin = origin
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._reasoning_details: list[Json] = []
        self.calls: list[PartialCall] = []
        self._by_index: dict[int, PartialCall] = {}
        self._finish_reason: str | None = None
        self.usage = Usage()

    def feed(self, event: Json) -> list[TextDelta]:
        choice = (event.get("choices") or [{}])[0]
        if usage := event.get("usage") or choice.get("usage"):
            self.usage = _usage(usage)
        whole = choice.get("message") if "delta" not in choice else None
        delta = whole or choice.get("delta") or {}
        ended = choice.get("finish_reason") or ("stop" if whole else None)
        self._finish_reason = ended or self._finish_reason
        for place, call in enumerate(delta.get("tool_calls") or ()):
            self._extend_call({**call, "index": place} if whole else call)
        self._reasoning_details += delta.get("reasoning_details") or ()
        deltas = []
        if thought := next((delta[name] for name in _REASONING_FIELDS if delta.get(name)), None):
            deltas.append(TextDelta(str(thought), reasoning=True))
            self._reasoning += [str(thought)] if delta.get("reasoning_content") else []
        content = delta.get("content") or ""
        if isinstance(content, list):
            content = "".join(part.get("text") or "" for part in content)
        if content:
            deltas.append(TextDelta(str(content)))
            self._text.append(str(content))
        return deltas

    @property
    def ended(self) -> bool:
        return self._finish_reason is not None

    def finish(self) -> Reply:
        if self._finish_reason == "model_context_window_exceeded":
            raise overflow()
        if self._finish_reason == "content_filter":
            raise ProviderError("A content filter stopped the reply. Reword the task.")
        if self._finish_reason in _BROKEN_OFF:
            said = f"The provider broke off its reply ({self._finish_reason}). Try again."
            raise ProviderError(said, retryable=True)
        truncated = self._finish_reason == "length"
        # DeepSeek, Kimi and OpenRouter want their reasoning back on the next request.
        opaque = {
            "reasoning_content": "".join(self._reasoning),
            "reasoning_details": self._reasoning_details,
        }
        message = AssistantMessage(
            "".join(self._text),
            complete_calls(self.calls, truncated),
            self._origin,
            {name: value for name, value in opaque.items() if value},
        )
        return Reply(message, self.usage, truncated)

    def _extend_call(self, delta: Json) -> None:
        index, call_id = delta.get("index"), str(delta.get("id") or "")
        function = delta.get("function") or {}
        if index is None:
            latest = self.calls[-1] if self.calls else None
            call = next((c for c in self.calls if call_id and c.id == call_id), latest)
        else:
            call = self._by_index.get(index)
        # With no id, a second name begins a new call, unless the index says that one is unfinished.
        renamed = call and call.name and function.get("name") and not call_id
        if call and renamed and (index is None or (function.get("arguments") and call.is_whole)):
            call = None
        if call is None or (call_id and call.id and call_id != call.id):
            call = PartialCall()
            self.calls.append(call)
        if index is not None:
            self._by_index[index] = call
        call.id = call_id or call.id
        call.name = str(function.get("name") or call.name)
        call.add(function.get("arguments"))
        if signature := delta.get("extra_content"):
            call.opaque = {"extra_content": signature}


def _usage(usage: Json) -> Usage:
    details = usage.get("prompt_tokens_details") or {}
    cached = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0
    prompt = usage.get("prompt_tokens") or 0
    # Some providers bill reasoning as output but count it only in the total.
    rest = (usage.get("total_tokens") or 0) - prompt if prompt else 0
    return Usage(
        input_tokens=max(0, prompt - cached),
        output_tokens=max(usage.get("completion_tokens") or 0, rest),
        cache_read_tokens=cached,
    )
