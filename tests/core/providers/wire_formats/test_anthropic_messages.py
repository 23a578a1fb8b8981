import pytest

from council_tui.core.domain.conversation import (
    AssistantMessage,
    Conversation,
    TextDelta,
    ToolCall,
    ToolResult,
    UserMessage,
)
from council_tui.core.domain.token_cost import Usage
from council_tui.core.providers.errors import ProviderError
from tests.support.wires import READ, after, block, plain, stop

USE = {"type": "tool_use", "id": "toolu_1", "name": "read", "input": {}}


async def test_another_providers_history_is_made_acceptable(messages):
    call = ToolCall("functions.read:0", "read", {"path": "a"})
    history = [
        UserMessage("Hi"),
        AssistantMessage("\n", [call], "elsewhere", {"reasoning_content": "Hmm"}),
        ToolResult(call.id, "No such file", ok=False),
        UserMessage("Try b"),
    ]
    await messages.ask(Conversation("Be brief.", history, [READ]))
    _, said, answered = (turn["content"] for turn in messages.sent["messages"])
    assert said == [USE | {"id": "m00001000", "input": {"path": "a"}}]
    assert answered[0]["is_error"] and answered[1]["cache_control"] == {"type": "ephemeral"}
    assert (messages.server.requests[-1].system, messages.sent["max_tokens"]) == ("Be brief.", 8192)
    await messages.ask(Conversation("", history, [READ]), cache=False)
    assert "cache_control" not in str(messages.sent) and "system" not in messages.sent


@pytest.mark.parametrize(
    ("model", "thinking"),
    [
        ("claude-sonnet-4-5-20250929", "enabled"),
        ("claude-opus-4-20250514", "enabled"),
        ("glm-4.6", "enabled"),
        ("claude-opus-4-7", "adaptive"),
    ],
)
async def test_a_reasoning_level_is_sent_as_the_model_takes_it(messages, model, thinking):
    messages.server.models.append(model)
    conversation = Conversation(messages=[UserMessage("Hi")], reasoning_level="medium")
    await messages.ask(conversation, model=model, temperature=0.2, max_tokens=100)
    sent = messages.sent
    assert sent["thinking"]["type"] == thinking
    if thinking == "enabled":
        assert sent["max_tokens"] == sent["thinking"]["budget_tokens"] + 100
    else:
        assert sent["output_config"] == {"effort": "medium"}
        assert sent["thinking"]["display"] == "summarized"


async def test_signed_thinking_goes_back_intact_to_its_author_only(messages):
    hidden = {"type": "redacted_thinking", "data": "opaque"}
    reply = await messages.read(
        *block(
            0,
            {"type": "thinking", "thinking": ""},
            {"type": "thinking_delta", "thinking": "Hmm"},
            {"type": "signature_delta", "signature": "sig"},
        ),
        {"type": "ping"},
        *block(1, hidden),
        *block(2, USE),
        stop("tool_use"),
    )
    assert messages.deltas == [TextDelta("Hmm", reasoning=True)]
    history = Conversation(messages=[UserMessage("Hi"), reply.message, ToolResult("toolu_1", "a")])
    await messages.ask(history)
    signed = {"type": "thinking", "thinking": "Hmm", "signature": "sig"}
    assert messages.sent["messages"][1]["content"] == [signed, hidden, USE]
    await messages.ask(history, model="large")
    assert messages.sent["messages"][1]["content"] == [USE | {"id": "m00001000"}]


async def test_thinking_keeps_its_place_among_the_other_blocks_even_when_empty(messages):
    silent = {"type": "thinking", "thinking": "", "signature": "sig"}
    blocks = [silent, {"type": "text", "text": "First"}, silent | {"signature": "two"}, USE]
    reply = await messages.read(*(e for n, b in enumerate(blocks) for e in block(n, b)), stop())
    await messages.ask(after(reply))
    assert messages.sent["messages"][1]["content"] == blocks


async def test_a_thinking_budget_waits_for_the_end_of_calls_that_began_without_one(messages):
    calls = AssistantMessage("", [ToolCall("a", "read", {})], "elsewhere")
    history = [UserMessage("Hi"), calls, ToolResult("a", "1")]
    for more, thinks in ([], False), ([AssistantMessage("So"), UserMessage("Go on")], True):
        await messages.ask(Conversation("", history + more, [READ], "low"))
        assert ("thinking" in messages.sent) == thinks


async def test_a_paused_turn_is_unfinished(messages):
    reply = await messages.read(*block(0, {"type": "text", "text": "So"}), stop("pause_turn"))
    assert reply.truncated and reply.message.text == "So"


async def test_later_counts_replace_earlier_ones(messages):
    counts = {"input_tokens": 10, "output_tokens": 1}
    counts |= {"cache_read_input_tokens": 500, "cache_creation_input_tokens": 40}
    start = {"type": "message_start", "message": {"usage": counts}}
    reply = await messages.read(start, stop(output_tokens=30, input_tokens=None))
    assert reply.usage == Usage(
        input_tokens=10, output_tokens=30, cache_read_tokens=500, cache_write_tokens=40
    )


async def test_only_the_call_that_the_limit_cut_is_marked(messages):
    cut = {"type": "input_json_delta", "partial_json": '{"pa'}
    reply = await messages.read(*block(0, USE), *block(1, USE, cut), stop("max_tokens"))
    whole, broken = reply.message.calls
    assert reply.truncated and whole.defect is None and "output limit" in broken.defect


async def test_an_unstreamed_reply_is_accepted(messages):
    content = [{"type": "text", "text": "Hi"}, USE | {"input": {"path": "a"}}]
    messages.answer(plain({"type": "message", "content": content, "stop_reason": "tool_use"}))
    message = (await messages.ask()).message
    assert (message.text, message.calls) == ("Hi", [ToolCall("toolu_1", "read", {"path": "a"})])


@pytest.mark.parametrize(
    ("last", "said", "kind"),
    [
        (stop("refusal"), "refused", "provider_error"),
        (stop("model_context_window_exceeded"), "outgrew", "missing_context"),
        ({"type": "error", "error": {"type": "overloaded_error"}}, "529", "provider_error"),
        ({"type": "ping"}, "disconnected", "provider_error"),
    ],
)
async def test_a_reply_that_did_not_end_well_yields_no_calls(messages, last, said, kind):
    with pytest.raises(ProviderError, match=said) as caught:
        await messages.read(*block(0, USE), last)
    assert caught.value.failure_type == kind
