import pytest

from council_tui.core.domain.conversation import Conversation, Image, TextDelta, UserMessage
from council_tui.core.providers.errors import ProviderError
from council_tui.demo.stand_in.turns import Raw, Turn
from tests.support.wires import READ, after, end, event, plain, sse

THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "read"}
CALL |= {"arguments": '{"path": "a"}'}
SAID = {"type": "message", "id": "msg_1", "role": "assistant", "phase": "commentary"}
SAID |= {"status": "completed"}
SAID |= {"content": [{"type": "output_text", "text": "Reading", "annotations": []}]}


def done(*items):
    return [event("output_item.done", output_index=n, item=each) for n, each in enumerate(items)]


async def test_nothing_is_stored_and_reasoning_is_asked_for_in_a_form_that_can_come_back(responses):
    picture = Image("image/gif", "R0lGODlh")
    asked = Conversation("Be brief.", [UserMessage("Hi", ["A file", picture])], [READ], "high")
    await responses.ask(asked, max_tokens=1)
    sent, seen = responses.sent, responses.server.requests[0]
    assert (sent["store"], sent["include"]) == (False, ["reasoning.encrypted_content"])
    assert sent["reasoning"] == {"effort": "high", "summary": "auto"}
    assert (seen.system, seen.said, seen.images) == ("Be brief.", ["A file", "Hi"], [b"GIF89a"])


async def test_items_go_back_whole_to_their_author_and_without_ids_to_another(responses):
    summary = event("reasoning_summary_text.delta", item_id="rs_1", delta="Hmm")
    reply = await responses.read(summary, *done(THOUGHT, SAID, CALL), end())
    assert responses.deltas == [TextDelta("Hmm", reasoning=True), TextDelta("Reading")]
    await responses.ask(after(reply))
    assert responses.sent["input"][1:4] == [THOUGHT, SAID, CALL]
    await responses.ask(after(reply), model="large")
    _, said, called, answered = responses.sent["input"]
    assert "id" not in said | called and called["call_id"] == answered["call_id"] != "call_1"


@pytest.mark.parametrize(
    ("items", "kept"),
    [
        ([THOUGHT | {"encrypted_content": None}, CALL], [("function_call", None)]),
        ([SAID, THOUGHT], [("message", "msg_1")]),
        ([THOUGHT, SAID | {"content": []}, CALL], [("function_call", None)]),
        ([THOUGHT], []),
    ],
    ids=["not sealed", "nothing follows", "what follows is empty", "alone"],
)
async def test_reasoning_that_would_be_refused_is_left_out(responses, items, kept):
    await responses.ask(after(await responses.read(*done(*items), end())))
    sent = [each for each in responses.sent["input"][1:] if "output" not in each]
    assert [(each["type"], each.get("id")) for each in sent] == kept


OTHER = CALL | {"id": "fc_2", "call_id": "call_2", "arguments": '{"path": "b"}'}
OPENED = [event("output_item.added", item=each | {"arguments": ""}) for each in (CALL, OTHER)]
TWO_CALLS = {
    "interleaved by item id": [
        *OPENED,
        event("function_call_arguments.delta", item_id="fc_2", delta='{"path":'),
        event("function_call_arguments.delta", item_id="fc_1", delta=CALL["arguments"]),
        event("function_call_arguments.delta", item_id="fc_2", delta=' "b"}'),
        end(),
    ],
    "settled when done": [
        *OPENED,
        event("function_call_arguments.delta", item_id="fc_1", delta='{"path": "x'),
        event("function_call_arguments.done", item_id="fc_1", arguments=CALL["arguments"]),
        event("output_item.done", item=OTHER),
        end(output=[]),
    ],
    "one index": [*done(CALL), *done(OTHER), end()],
    "only at the end": [end(output=[CALL, OTHER])],
}


@pytest.mark.parametrize("events", TWO_CALLS.values(), ids=TWO_CALLS)
async def test_two_calls_are_told_apart_and_answered_by_call_id(responses, events):
    reply = await responses.read(*events)
    calls = [(each.id, each.arguments) for each in reply.message.calls]
    assert calls == [("call_1", {"path": "a"}), ("call_2", {"path": "b"})]
    responses.answer(Turn("Thanks"))
    assert (await responses.ask(after(reply))).message.text == "Thanks"


async def test_an_incomplete_reply_is_billed_and_its_cut_call_is_never_run(responses):
    counts = {
        "input_tokens": 100,
        "output_tokens": 7,
        "input_tokens_details": {"cached_tokens": 60},
    }
    ending = end("incomplete", incomplete_details={"reason": "max_output_tokens"}, usage=counts)
    reply = await responses.read(*done(CALL | {"arguments": '{"pa'}), ending)
    assert reply.truncated and "output limit" in reply.message.calls[0].defect
    assert (reply.usage.input_tokens, reply.usage.cache_read_tokens) == (40, 60)
    await responses.ask(after(reply))
    assert responses.sent["input"][1]["arguments"] == "{}"


@pytest.mark.parametrize(
    ("last", "said", "requests"),
    [
        (end("failed", error={"code": "server_error", "message": "Oops"}), "500: Oops", 2),
        (end("failed", error={"code": "insufficient_quota", "message": "No"}), "out of credit", 1),
        (end("failed", error={"code": "context_length_exceeded", "message": "No"}), "outgrew", 1),
        ({"type": "error", "code": "rate_limit_exceeded", "message": "Slow"}, "429: Slow", 2),
        (end("incomplete", incomplete_details={"reason": "content_filter"}), "content filter", 1),
        (end(output=[SAID | {"content": [{"type": "refusal", "refusal": "No"}]}]), "refused", 1),
        (event("in_progress"), "disconnected", 2),
    ],
)
async def test_a_reply_that_did_not_end_well_yields_no_calls(responses, last, said, requests):
    responses.answer(Raw([sse(*done(CALL), last)]))
    with pytest.raises(ProviderError, match=said):
        await responses.ask(retries=1)
    assert len(responses.server.requests) == requests


async def test_an_unstreamed_reply_is_accepted(responses):
    responses.answer(plain({"status": "completed", "output": [SAID, CALL], "error": None}))
    message = (await responses.ask()).message
    assert (message.text, message.calls[0].arguments) == ("Reading", {"path": "a"})
