"""What each provider is sent, and how a refusal changes that."""

import json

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
from council_tui.core.providers.roster.parser import parse_roster
from council_tui.core.providers.wire_formats.anthropic_messages import AnthropicMessages
from council_tui.core.providers.wire_formats.chat_completions import ChatCompletions
from council_tui.demo.stand_in.turns import Turn
from tests.support.wires import READ, Caller, refusal

CALLS = [ToolCall("a", "read", {}), ToolCall("b", "read", {})]


def history(level="medium", origin="elsewhere", **opaque):
    reply = AssistantMessage("", CALLS, origin, opaque)
    messages = [UserMessage("Hi"), reply, ToolResult("a", "1"), ToolResult("b", "2")]
    return Conversation("Be brief.", messages, [READ], level)


def member(**fields):
    roster = parse_roster({"members": [{"id": "m", "api_key": "-"} | fields]}, {})
    assert not roster.warnings
    return roster.members[0]


def body_for(host, model, wire=ChatCompletions, **fields):
    """Built, and never sent."""
    [connection] = member(base_url=f"https://{host}/v1", model=model, **fields).connections
    return wire().body(history(), connection)


@pytest.mark.parametrize(
    ("host", "model", "sent", "unsent"),
    [
        ("example.test", "any", {"reasoning_effort": "medium", "temperature": 0}, "max_tokens"),
        ("api.deepseek.com", "deepseek-flash", {"max_tokens": 65_536}, "prompt_cache_key"),
        ("api.moonshot.ai", "kimi-k3", {"reasoning_effort": "medium"}, "temperature"),
        ("open.bigmodel.cn", "GLM-4.6", {"thinking": {"type": "enabled"}}, "reasoning_effort"),
        ("api.z.ai", "glm-5.2", {"reasoning_effort": "medium"}, "thinking"),
        ("dashscope-intl.aliyuncs.com", "qwen3", {"enable_thinking": True}, "reasoning_effort"),
        ("api.mistral.ai", "mistral-small", {"reasoning_effort": "high"}, "stream_options"),
        ("openrouter.ai", "anthropic/claude-opus-4.7", {"max_tokens": 32_768}, "temperature"),
    ],
)
def test_a_known_provider_is_sent_what_it_takes(host, model, sent, unsent):
    body = body_for(host, model, temperature=0)
    assert sent.items() <= body.items() and unsent not in body


def test_openai_gets_its_own_name_for_the_limit_and_a_cache_key():
    body = body_for("api.openai.com", "o3", max_tokens=50)
    assert body["max_completion_tokens"] == 50 and "max_tokens" not in body
    assert body["prompt_cache_key"] == body_for("api.openai.com", "o3")["prompt_cache_key"]
    assert "prompt_cache_key" not in body_for("api.openai.com", "o3", cache=False)


def test_another_models_turn_is_given_the_reasoning_or_signature_that_is_demanded():
    assert body_for("api.deepseek.com", "any")["messages"][2]["reasoning_content"] == " "
    gemini = "generativelanguage.googleapis.com"
    first, second = body_for(gemini, "gemini-3-pro")["messages"][2]["tool_calls"]
    assert "skip_thought_signature_validator" in str(first) and "extra_content" not in second
    assert "extra_content" not in str(body_for(gemini, "gemini-2.5-pro"))


def test_the_rosters_own_setting_outranks_what_is_known():
    body = body_for("api.deepseek.com", "any", dialect={"Echo_Reasoning": "false"})
    assert "reasoning_content" not in str(body) and body["max_tokens"] == 65_536


def test_a_field_to_omit_counts_in_any_letter_case():
    assert "stream_options" not in body_for("a.test", "any", dialect={"omit": ["Stream_Options"]})


def test_claude_is_cached_through_openrouter_too():
    messages = body_for("openrouter.ai", "anthropic/claude-sonnet-4.5")["messages"]
    assert ["cache_control" in str(each) for each in messages] == [True, True, False, False, True]
    assert "cache_control" not in str(body_for("openrouter.ai", "openai/gpt-5"))


@pytest.mark.parametrize(
    ("model", "thinks_adaptively", "takes_temperature"),
    [
        ("claude-3-7-sonnet-latest", False, True),
        ("claude-opus-4-1@20250805", False, True),
        ("claude-haiku-4-5", False, True),
        ("claude-sonnet-4-5-thinking", False, True),
        ("anthropic/claude-opus-4.1:online", False, True),
        ("claude-sonnet-4-6", True, True),
        ("claude-opus-4-7", True, False),
        ("claude-fable-5-1", True, False),
    ],
)
def test_claudes_version_decides_its_settings(model, thinks_adaptively, takes_temperature):
    [connection] = member(base_url="https://example.test", model=model, temperature=0).connections
    assert ("output_config" in AnthropicMessages().body(history(), connection)) == thinks_adaptively
    assert (
        "temperature" in AnthropicMessages().body(history(None), connection)
    ) == takes_temperature


# The format, what the provider says, and the text that draws that; or, after "!", whose lack does.
REFUSALS = [
    ("openai", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.", '"max_tokens"'),
    ("openai", "max_tokens is too large: 9000. This model supports at most 4,096", "9000"),
    ("openai", "stream_options: Extra inputs are not permitted", "stream_options"),
    ("openai", "Unsupported value: 'temperature' does not support 0.5", "temperature"),
    ("openai", "reasoning_content is missing in assistant tool call message", "!reasoning_content"),
    ("openai", "Function call is missing a thought_signature", "!thought_signature"),
    ("openai", "Tools with reasoning_effort are not supported. Use /v1/responses.", '"messages"'),
    ("responses", "Unknown parameter: 'store'.", '"store"'),
    ("responses", "Encrypted content is not supported with this model.", '"include"'),
    ("responses", "Your organization must be verified to generate reasoning summaries", "summary"),
    ("anthropic", "cache_control: Extra inputs are not permitted", "cache_control"),
    ("anthropic", "max_tokens: 9000 > 8192, which is the maximum allowed", "9000"),
]


@pytest.mark.parametrize(("format", "said", "fault"), REFUSALS)
async def test_a_refusal_that_names_a_field_is_acted_on_and_remembered(server, format, said, fault):
    def script(request):
        is_there = fault.lstrip("!") in json.dumps(request.body)
        return refusal(400, said) if is_there != fault.startswith("!") else Turn("Fine")

    server.script = script
    picky = member(**Caller(server, format).fields, max_tokens=9000, temperature=0.5)
    for _ in range(2):
        async with ConnectionPool(KeyGuard()) as connections:
            client = ModelClient(picky, connections)
            assert (await client.complete(history(), id)).message.text == "Fine"
    assert len(server.requests) == 3
    assert format == "anthropic" or '"medium"' in json.dumps(server.requests[-1].body)


async def test_a_model_that_refuses_a_thinking_budget_is_given_an_effort(messages):
    messages.answer(refusal(400, '"thinking.type.enabled" is not supported'), Turn("Fine"))
    await messages.ask(Conversation(messages=[UserMessage("Hi")], reasoning_level="low"))
    assert messages.sent["output_config"] == {"effort": "low"}


async def test_remedies_that_undo_each_other_are_each_tried_once(chat):
    chat.answer(refusal(400, "Unknown field max_completion_tokens"))
    with pytest.raises(ProviderError, match="Unknown field"):
        await chat.ask(max_tokens=50, retries=2)
    assert len(chat.server.requests) == 3


async def test_thinking_that_an_edit_to_the_history_has_voided_is_dropped_for_good(messages):
    blocks = [{"type": "thinking", "thinking": "", "signature": "sig"}]
    blocks += [{"type": "tool_use", "id": c.id, "name": c.name, "input": {}} for c in CALLS]
    edited = history(None, member(**messages.fields).connections[0].origin, blocks=blocks)
    messages.answer(refusal(400, "The block is bound to a different conversation."), Turn("Fine"))
    for _ in range(2):
        await messages.ask(edited)
    assert ["sig" in str(each.body) for each in messages.server.requests] == [True, False, False]


async def test_unanswered_calls_and_empty_turns_are_mended_before_sending(either):
    cut = [*history().messages[:3], UserMessage("Stop"), AssistantMessage(" "), UserMessage("Go")]
    await either.ask(Conversation(messages=cut))
    seen = either.server.requests[0]
    assert (seen.results, seen.turn) == (["1", "Not run: the turn was interrupted."], 1)
