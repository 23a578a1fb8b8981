"""Refusals that look like a lesson and are not, or that teach another than they seem to."""

import pytest

from council_tui.core.domain.conversation import (
    AssistantMessage,
    Conversation,
    ToolCall,
    ToolResult,
    UserMessage,
)
from council_tui.core.domain.key_redaction import KeyGuard
from council_tui.core.providers.backups import ModelClient
from council_tui.core.providers.connection_pool import ConnectionPool
from council_tui.core.providers.errors import ProviderError
from council_tui.demo.stand_in.turns import Turn
from tests.core.providers.test_dialects import history, member
from tests.support.wires import Caller, plain, refusal


def typed(message, **fields):
    return plain({"error": {"message": message, "type": "invalid_request_error"} | fields}, 400)


@pytest.mark.parametrize(
    ("reply", "limit"),
    [
        (typed("The valid range of max_tokens is [1,8192]"), 8192),
        (typed("max_tokens不能超过8192。"), 8192),
        (typed("max_tokens is at most 2000.", code="3001"), 2000),
        (typed("max_tokens is at most 4096 (request 1a-7342-b)"), 4096),
    ],
    ids=["range", "no spaces", "code", "request id"],
)
async def test_a_stated_limit_is_told_from_the_other_numbers(chat, reply, limit):
    chat.answer(reply, Turn("Fine"))
    await chat.ask(max_tokens=32_000)
    assert chat.sent["max_tokens"] == limit


async def test_the_date_in_a_models_name_is_no_limit(chat):
    said = "max_tokens is not supported with o1-2024-12-17. Use max_completion_tokens."
    chat.answer(typed(said), Turn("Fine"))
    await chat.ask(max_tokens=9000)
    assert chat.sent["max_completion_tokens"] == 9000


@pytest.mark.parametrize(
    ("format", "said"),
    [
        ("responses", "Item not found. Items are not persisted when `store` is set to false."),
        ("responses", "Invalid image: it could not be stored or included."),
        ("anthropic", "cache_control cannot be set for empty text blocks"),
        ("anthropic", "temperature: range: 0..1"),
        ("anthropic", "Unknown route. Use /v1/responses."),
        ("openai", "max_tokens is too large for the 7000 input tokens"),
        ("openai", "The reasoning_content in the thinking mode must be passed back"),
        ("openai", "Invalid signature in thinking block"),
    ],
)
async def test_a_refusal_that_no_setting_would_mend_is_not_sent_again(server, format, said):
    caller, conversation = Caller(server, format), history(None, reasoning_content="Hmm")
    caller.answer(typed(said))
    with pytest.raises(ProviderError, match="HTTP 400"):
        await caller.ask(
            conversation, max_tokens=9000, temperature=2, dialect={"echo_reasoning": True}
        )
    assert len(server.requests) == 1 and conversation.messages[1].opaque


async def test_a_remedy_that_did_not_help_is_forgotten(chat):
    chat.answer(typed("Unsupported here. Use /v1/responses."), refusal(404), Turn("Fine"))
    async with ConnectionPool(KeyGuard()) as connections:
        client = ModelClient(member(**chat.fields), connections)
        with pytest.raises(ProviderError, match="404"):
            await client.complete(history(), id)
        await client.complete(history(), id)
    assert "messages" in chat.sent


async def test_a_refused_display_does_not_cost_adaptive_thinking(messages):
    messages.answer(typed("thinking.adaptive.display: Extra inputs are not permitted"), Turn("Ok"))
    await messages.ask(history(), dialect={"thinking": "adaptive"})
    assert messages.sent["thinking"] == {"type": "adaptive"}


async def test_a_void_thought_signature_gives_way_to_the_placeholder(chat):
    signed = {"extra_content": {"google": {"thought_signature": "stale"}}}
    origin = member(**chat.fields).connections[0].origin
    reply = AssistantMessage("", [ToolCall("a", "read", {}, opaque=signed)], origin)
    chat.answer(typed("Corrupted thought signature."), Turn("Fine"))
    conversation = Conversation(messages=[UserMessage("Hi"), reply, ToolResult("a", "1")])
    await chat.ask(conversation, dialect={"signed_calls": True})
    assert "skip_thought_signature_validator" in str(chat.sent)
