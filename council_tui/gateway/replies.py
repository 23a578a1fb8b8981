"""A reply or a failure, in the Chat Completions format."""

import json
import secrets
import time

from council_tui.core.domain.conversation import Reply, TextDelta
from council_tui.core.limits.budget_arithmetic import BudgetReachedError
from council_tui.core.providers.errors import ProviderError
from council_tui.core.providers.wire_formats.base import Json


class Completion:
    def __init__(self, model: str) -> None:
        self.model = model
        self._stamp = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time())}

    def piece(self, delta: TextDelta) -> bytes:
        name = "reasoning_content" if delta.reasoning else "content"
        return self._chunk(
            {"delta": {"role": "assistant", name: delta.text}, "finish_reason": None}
        )

    def ending(self, reply: Reply) -> bytes:
        calls = {"tool_calls": _calls(reply)} if reply.message.calls else {}
        chunks = [
            self._chunk({"delta": {"role": "assistant", **calls}, "finish_reason": None}),
            self._chunk({"delta": {}, "finish_reason": _finish(reply)}, usage=_usage(reply)),
        ]
        return b"".join([*chunks, b"data: [DONE]\n\n"])

    def whole(self, reply: Reply) -> Json:
        message: Json = {"role": "assistant", "content": reply.message.text or None}
        message |= {"tool_calls": _calls(reply)} if reply.message.calls else {}
        choice = {"index": 0, "message": message, "finish_reason": _finish(reply)}
        rest = {"object": "chat.completion", "model": self.model, "usage": _usage(reply)}
        return self._stamp | rest | {"choices": [choice]}

    def _chunk(self, choice: Json, **more: object) -> bytes:
        rest = {"object": "chat.completion.chunk", "model": self.model}
        return event(self._stamp | rest | {"choices": [{"index": 0} | choice]} | more)


def event(data: Json) -> bytes:
    return f"data: {json.dumps(data)}\n\n".encode()


def error_body(message: str, code: str) -> Json:
    return {"error": {"message": message, "type": code, "code": code}}


def status_of(error: Exception) -> tuple[int, str]:
    """Such that a client compacts, retries or gives up, as it would with a provider."""
    if isinstance(error, BudgetReachedError):
        return 402, "insufficient_quota"
    if not isinstance(error, ProviderError):
        return 400, "router_error"
    if error.failure_type == "missing_context":
        return 400, "context_length_exceeded"
    is_clients = error.status in (400, 413, 422, 429)
    return error.status if error.status and is_clients else 502, "upstream_error"


def _calls(reply: Reply) -> list[Json]:
    """One whose arguments were unusable keeps them so, and the client does not run it."""
    return [
        {
            "index": index,
            "id": call.id,
            "type": "function",
            "function": {
                "name": call.name,
                "arguments": "{" if call.defect else json.dumps(call.arguments),
            },
        }
        for index, call in enumerate(reply.message.calls)
    ]


def _finish(reply: Reply) -> str:
    return "length" if reply.truncated else "tool_calls" if reply.message.calls else "stop"


def _usage(reply: Reply) -> Json:
    usage = reply.usage
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cache_read_tokens},
    }
