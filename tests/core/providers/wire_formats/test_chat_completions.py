import json

import pytest

from council_tui.core.domain.conversation import Conversation, TextDelta, UserMessage
from council_tui.core.providers.errors import ProviderError
from council_tui.core.providers.wire_formats import base
from council_tui.demo.stand_in.turns import Turn
from tests.support.wires import after, chunk, plain

A, B = '{"path": "a"}', '{"path": "b"}'


def piece(arguments=None, name=None, **fields):
    return chunk(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


async def test_settings_are_sent_only_when_set(chat):
    await chat.ask()
    assert set(chat.sent) == {"model", "messages", "stream", "stream_options"}
    conversation = Conversation("Be brief.", [UserMessage("Hi")], reasoning_level="high")
    await chat.ask(conversation, max_tokens=50, temperature=0)
    assert [chat.sent[key] for key in ("max_tokens", "temperature")] == [50, 0]
    assert chat.sent["reasoning_effort"] == "high"
    assert chat.sent["messages"][0] == {"role": "system", "content": "Be brief."}


TWO_CALLS = {
    "interleaved": [
        piece(A[:5], "read", index=0, id="x"),
        piece(B[:5], "read", index=1, id="y"),
        piece(A[5:], index=0),
        piece(B[5:], "", index=1, id=""),
    ],
    "no index": [piece(A[:5], "read", id="x"), piece(A[5:]), piece(B, "read", id="y")],
    "one index": [piece(A, "read", index=0, id="x"), piece(B, "read", index=0, id="y")],
    "one id": [piece(A, "read", index=0, id="x"), piece(B, "read", index=1, id="x")],
    "no index, no id": [piece(A, "read", id=""), piece(B, "read", id="")],
    "one index, no id": [piece(A, "read", index=0), piece(B, "read", index=0)],
    "name repeated": [
        *(piece(part, "read", index=0) for part in (A[:5], A[5:], "")),
        piece(B, "read", index=1),
    ],
    "objects": [piece(json.loads(A), "read", id="x"), piece(json.loads(B), "read", id="y")],
}


@pytest.mark.parametrize("events", TWO_CALLS.values(), ids=TWO_CALLS)
async def test_two_calls_are_told_apart_and_can_be_answered(chat, events):
    reply = await chat.read(*events, chunk("stop"))
    calls = [(call.name, call.arguments, call.defect) for call in reply.message.calls]
    assert calls == [("read", {"path": "a"}, None), ("read", {"path": "b"}, None)]
    chat.answer(Turn("Thanks"))
    assert (await chat.ask(after(reply))).message.text == "Thanks"


@pytest.mark.parametrize(
    ("arguments", "finish", "defect"),
    [
        ('{"path": "a', "length", "output limit"),
        ("", "length", "output limit"),
        ("{path: a}", "tool_calls", "not a JSON object"),
        ("[1]", "tool_calls", "not a JSON object"),
        ('{"a":' * 40 + "1" + "}" * 40, "tool_calls", "not a JSON object"),
    ],
)
async def test_unusable_arguments_are_marked_and_replayed_as_empty(chat, arguments, finish, defect):
    reply = await chat.read(piece(arguments, "read", index=0, id="x"), chunk(finish))
    assert defect in reply.message.calls[0].defect
    assert reply.truncated == (finish == "length")
    await chat.ask(after(reply))
    assert chat.sent["messages"][1]["tool_calls"][0]["function"]["arguments"] == "{}"


@pytest.mark.parametrize(
    ("arguments", "read"),
    [("", {}), ('{"a": "x\ny"}', {"a": "x\ny"}), ('{"a": [NaN, 1e999]}', {"a": ["NaN", "1e999"]})],
)
async def test_sloppy_arguments_with_one_meaning_are_accepted(chat, arguments, read):
    [call] = (await chat.read(piece(arguments, "ls", index=0), chunk("stop"))).message.calls
    assert (call.arguments, call.defect) == (read, None)


async def test_reasoning_is_shown_once_and_returned_only_to_its_author(chat):
    signature = {"google": {"thought_signature": "sig"}}
    reply = await chat.read(
        chunk(reasoning_content="Hmm", reasoning="Hmm", reasoning_details=[{"data": "d"}]),
        piece(A, "read", id="x"),
        chunk(tool_calls=[{"extra_content": signature}]),
        chunk("tool_calls"),
    )
    assert chat.deltas == [TextDelta("Hmm", reasoning=True)]
    await chat.ask(after(reply))
    own = chat.sent["messages"][1]
    assert (own["reasoning_content"], own["reasoning_details"]) == ("Hmm", [{"data": "d"}])
    assert own["tool_calls"][0]["extra_content"] == signature
    await chat.ask(after(reply), model="large")
    assert "Hmm" not in str(chat.sent) and "sig" not in str(chat.sent)


async def test_reasoning_details_go_back_as_whole_blocks(chat):
    text, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted"}
    pieces = [
        text | {"text": "H"},
        text | {"text": "mm"},
        text | {"signature": "s"},
        sealed,
        sealed,
    ]
    reply = await chat.read(
        *(chunk(reasoning_details=[p]) for p in pieces), chunk("stop", content="A")
    )
    await chat.ask(after(reply))
    whole = text | {"text": "Hmm", "signature": "s"}
    assert chat.sent["messages"][1]["reasoning_details"] == [whole, sealed, sealed]


async def test_reasoning_inside_the_content_parts_is_shown_as_reasoning(chat):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hmm"}]}
    await chat.read(chunk("stop", content=[thought, {"type": "text", "text": "Hi"}]))
    assert chat.deltas == [TextDelta("Hmm", reasoning=True), TextDelta("Hi")]


COUNTS = {"prompt_tokens": 100, "completion_tokens": 7}


@pytest.mark.parametrize(
    ("event", "counts"),
    [
        ({"choices": [], "usage": COUNTS}, (100, 7, 0)),
        ({"choices": [{"delta": {}, "usage": COUNTS}]}, (100, 7, 0)),
        ({"usage": COUNTS | {"prompt_tokens_details": {"cached_tokens": 60}}}, (40, 7, 60)),
        ({"usage": COUNTS | {"prompt_cache_hit_tokens": 60}}, (40, 7, 60)),
        ({"usage": COUNTS | {"cached_tokens": 60}}, (40, 7, 60)),
        ({"usage": COUNTS | {"prompt_tokens_details": {"cache_write_tokens": 90}}}, (10, 7, 0)),
        ({"usage": COUNTS | {"total_tokens": 507}}, (100, 407, 0)),
        ({"usage": COUNTS | {"cached_tokens": 400, "total_tokens": 507}}, (100, 7, 400)),
    ],
)
async def test_usage_is_read_past_the_finish(chat, event, counts):
    usage = (await chat.read(chunk("stop", content="Hi"), event)).usage
    assert (usage.input_tokens, usage.output_tokens, usage.cache_read_tokens) == counts
    assert not usage.approximate


@pytest.mark.parametrize("last", [{}, {"usage": {"prompt_tokens": 0, "completion_tokens": 0}}])
async def test_missing_usage_is_estimated_reasoning_included(chat, last):
    usage = (
        await chat.read(chunk(reasoning="r" * 360), chunk("stop", content="t" * 40), last)
    ).usage
    assert usage.approximate and usage.input_tokens > 0 and usage.output_tokens == 101


@pytest.mark.parametrize("counts", [{"prompt_tokens": 100}, {"completion_tokens": 50}])
async def test_the_half_of_the_usage_that_is_missing_is_estimated(chat, counts):
    usage = (await chat.read(chunk("stop", content="t" * 40), {"usage": counts})).usage
    assert usage.approximate and usage.output_tokens == counts.get("completion_tokens", 11)
    assert usage.input_tokens == 100 if "prompt_tokens" in counts else usage.input_tokens > 0


async def test_counts_too_large_to_subtract_give_a_provider_error(chat):
    with pytest.raises(ProviderError, match="not in the openai format"):
        await chat.read({"usage": {"prompt_tokens": 1.5, "total_tokens": 10**400}})


async def test_a_name_on_every_piece_does_not_have_the_arguments_parsed_each_time(
    chat, monkeypatch
):
    parsed, parse = [], base._object_in
    monkeypatch.setattr(base, "_object_in", lambda text: parsed.append(text) or parse(text))
    parts = ['{"text": "', *["f() ", "{}", "; "] * 20, '"}']
    reply = await chat.read(*(piece(each, "write", index=0) for each in parts), chunk("stop"))
    assert reply.message.calls[0].arguments == {"text": "f() {}; " * 20} and len(parsed) == 1


async def test_an_unlisted_finish_reason_is_an_ordinary_end(chat):
    reply = await chat.read(chunk("eos", content="Hi"))
    assert (reply.message.text, reply.truncated) == ("Hi", False)


@pytest.mark.parametrize("name", ["reasoning_content", "reasoning", "reasoning_text"])
async def test_reasoning_is_shown_under_any_of_its_names(chat, name):
    await chat.read(chunk("stop", **{"reasoning_content": "", name: "Hmm"}))
    assert chat.deltas == [TextDelta("Hmm", reasoning=True)]


async def test_an_unstreamed_reply_is_accepted(chat):
    calls = [{"function": {"name": "read", "arguments": each}} for each in (A, B)]
    message = {"content": [{"type": "text", "text": "Hi"}], "tool_calls": calls}
    chat.answer(plain({"choices": [{"message": message}], "usage": COUNTS}))
    reply = await chat.ask()
    assert chat.deltas == [TextDelta("Hi")] and reply.usage.tokens == 107
    assert [call.arguments["path"] for call in reply.message.calls] == ["a", "b"]


@pytest.mark.parametrize(
    ("finish", "said", "kind"),
    [
        ("model_context_window_exceeded", "outgrew", "missing_context"),
        ("content_filter", "content filter", "provider_error"),
        ("insufficient_system_resource", "broke off", "provider_error"),
        ("aborted", "broke off", "provider_error"),
        (None, "disconnected", "provider_error"),
    ],
)
async def test_a_reply_that_did_not_end_well_yields_no_calls(chat, finish, said, kind):
    with pytest.raises(ProviderError, match=said) as caught:
        await chat.read(piece(A, "read", id="x"), chunk(finish))
    assert caught.value.failure_type == kind
