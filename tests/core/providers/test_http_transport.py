import asyncio
import json
import socket
import zlib
from contextlib import suppress
from itertools import count, pairwise, repeat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from council_tui.core import Council, Endpoint
from council_tui.core.domain.conversation import Conversation, ToolResult, ToolSpec, UserMessage
from council_tui.core.providers import http_transport
from council_tui.core.providers.errors import ProviderError
from council_tui.core.providers.roster.members import Connection
from council_tui.demo.stand_in.server import ModelServer
from council_tui.demo.stand_in.turns import Raw, Turn, call
from tests.support.wires import block, chunk, dead_address, end, event, plain, sse, stop

TEXT = "先看\u2028a\x85🙂"
ARGUMENTS = '{"path": "购物车.py"}'
EVENTS = {
    "openai": [
        chunk(content=TEXT),
        chunk(tool_calls=[{"id": "c", "function": {"name": "read", "arguments": ARGUMENTS}}]),
        chunk("tool_calls") | {"usage": {"prompt_tokens": 5, "completion_tokens": 2}},
    ],
    "responses": [
        event("output_text.delta", item_id="m", delta=TEXT),
        event("output_item.added", item={"type": "function_call", "call_id": "c", "name": "read"}),
        event("function_call_arguments.delta", item_id="c", delta=ARGUMENTS),
        event("output_item.done", output_index=2, item={"type": "reasoning", "id": "rs"}),
        end(usage={"input_tokens": 5, "output_tokens": 2}),
    ],
    "anthropic": [
        *block(0, {"type": "text", "text": TEXT}),
        *block(
            1,
            {"type": "tool_use", "id": "c", "name": "read"},
            {"type": "input_json_delta", "partial_json": ARGUMENTS},
        ),
        stop("tool_use", input_tokens=5, output_tokens=2),
    ],
}
JUNK = st.sampled_from([None, 1, -1.5, True, "", "x", [], [1], [[]], {}, {"a": 1}, 1e999])


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


async def test_a_tool_call_goes_there_and_back(either):
    either.answer(Turn("先读 it", [call("read", path="a.py")]), Turn("Done"))
    tools = [ToolSpec("read", "Read a file.", {"type": "object"})]
    conversation = Conversation("Be brief.", [UserMessage("Read caf\udce9")], tools)
    reply = await either.ask(conversation)
    [asked] = reply.message.calls
    assert "".join(delta.text for delta in either.deltas) == reply.message.text == "先读 it"
    assert (asked.name, asked.arguments) == ("read", {"path": "a.py"})
    conversation.messages += [reply.message, ToolResult(asked.id, "内容")]
    await either.ask(conversation)
    seen = either.server.requests[-1]
    assert (seen.said, seen.results, seen.tools) == (["Read caf\ufffd"], ["内容"], ["read"])


@settings(max_examples=25)
@given(
    cuts=st.lists(st.integers(0, 600), max_size=60),
    line_end=st.sampled_from([b"\n", b"\r\n", b"\r"]),
    opening=st.sampled_from([b"", b"\xef\xbb\xbf", b": working\n\n", b"event: ping\n\n"]),
)
def test_any_framing_of_a_stream_gives_the_same_reply(either, cuts, line_end, opening):
    content = (opening + sse(*EVENTS[either.fields["format"]])).replace(b"\n", line_end)
    either.answer(Raw([content[a:b] for a, b in pairwise([0, *sorted(cuts), None])]))
    reply = asyncio.run(either.ask())
    assert (reply.message.text, reply.usage.tokens) == (TEXT, 7)
    assert [each.arguments for each in reply.message.calls] == [json.loads(ARGUMENTS)]


@given(data=st.data(), junk=JUNK)
def test_a_wrong_shape_anywhere_gives_a_reply_or_a_provider_error(either, data, junk):
    parent = events = json.loads(json.dumps(EVENTS[either.fields["format"]]))
    *path, last = data.draw(st.sampled_from(list(places(events))[1:]))
    for key in path:
        parent = parent[key]
    parent[last] = junk
    with suppress(ProviderError):
        message = asyncio.run(either.read(*events)).message
        assert isinstance(message.text, str)
        assert all(each.id and isinstance(each.arguments, dict) for each in message.calls)


@settings(max_examples=40)
@given(data=st.data(), noise=st.binary(max_size=4))
def test_damaged_bytes_give_a_reply_or_a_provider_error(either, data, noise):
    content = sse(*EVENTS[either.fields["format"]])
    start, stop = sorted(data.draw(st.integers(0, len(content))) for _ in "ab")
    either.answer(Raw([content[:start], noise, content[stop:]]))
    with suppress(ProviderError):
        reply = asyncio.run(either.ask())
        assert reply.usage.tokens and all(each.id for each in reply.message.calls)


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (plain("<!DOCTYPE html><p>Sign in", content_type="text/html"), "a web page"),
        (plain("", 301, location="/elsewhere"), "HTTP 301"),
        (plain(""), "not in the"),
        (plain({"status": "ok"}), '"status": "ok"'),
        (plain("[" * 100_000), "not in the"),
        (Raw([b"data: {broken\n\n"]), "not in the"),
    ],
    ids=["page", "moved", "empty", "other", "bottomless", "broken"],
)
async def test_something_that_is_no_model_points_to_base_url(either, reply, said):
    either.answer(reply)
    with pytest.raises(ProviderError, match="base_url") as caught:
        await either.ask(retries=2)
    assert said in str(caught.value) and len(either.server.requests) == 1


async def test_a_dead_endpoint_is_named(chat):
    address = dead_address()
    with pytest.raises(ProviderError, match=f"Connection error with {address}.*2 attempts"):
        await chat.ask(base_url=f"http://{address}", retries=1)


async def test_a_server_that_never_answers_times_out(chat):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(ProviderError, match=r"silent for 0\.2 s.*timeout"):
            await chat.ask(base_url=url, timeout=0.2)


async def test_keep_alive_comments_do_not_hold_off_the_timeout(chat):
    def comments():
        yield sse(chunk(content="Hi"))
        while not chat.server.closing.wait(0.02):
            yield b": processing\n\n"

    chat.answer(Raw(comments()))
    with pytest.raises(ProviderError, match="Network timeout"):
        await asyncio.wait_for(chat.ask(timeout=0.3), 30)


async def test_a_stream_that_stays_open_after_done_is_not_waited_for(chat):
    def lingering():
        yield sse(chunk("stop", content="Whole")) + b"data: [DONE]\n\n"
        chat.server.closing.wait()

    chat.answer(Raw(lingering()))
    assert (await asyncio.wait_for(chat.ask(timeout=600), 30)).message.text == "Whole"


async def test_a_finished_reply_survives_the_connection_dropping_before_its_usage(chat):
    def dropped():
        yield sse(chunk("stop", content="Whole"))
        raise RuntimeError("The server dies here.")

    chat.answer(Raw(dropped()))
    reply = await chat.ask()
    assert (reply.message.text, reply.usage.approximate) == ("Whole", True)


def packed(piece):
    packer = zlib.compressobj(wbits=31)
    return (packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH) for _ in count())


@pytest.mark.parametrize(
    ("chunks", "encoding", "limit"),
    [
        (repeat(sse(chunk(content="on and on " * 5000))), None, "4 MiB of text"),
        (repeat(b"x" * 2**20), None, "8 MiB in one line"),
        (packed(b":" + b"x" * 2**16 + b"\n"), "gzip", "64 MiB"),
    ],
)
async def test_an_endless_reply_is_cut_off(chat, chunks, encoding, limit):
    headers = {"content-type": "text/event-stream"}
    chat.answer(Raw(chunks, 200, headers | ({"content-encoding": encoding} if encoding else {})))
    with pytest.raises(ProviderError, match=f"past {limit}, so it was cut off"):
        await chat.ask()


async def test_events_that_say_nothing_cannot_keep_a_reply_open_for_ever(chat, monkeypatch):
    def pings():
        while not chat.server.closing.wait(0.01):
            yield sse({"type": "ping"})

    monkeypatch.setattr(http_transport, "MAX_REPLY_SECONDS", 0.1)
    chat.answer(Raw(pings()))
    with pytest.raises(ProviderError, match="past 1 s"):
        await chat.ask(timeout=1)


async def test_every_page_of_a_list_of_models_is_read(either):
    either.server.models = [f"model-{n:02}" for n in range(45)]
    either.server.page_size = 20
    endpoint = Endpoint(name="p", **{k: v for k, v in either.fields.items() if k != "model"})
    assert await Council().setup.list_models(endpoint) == either.server.models


async def test_custom_headers_override_the_built_in_ones(chat):
    await chat.ask(api_key="-", headers={"Authorization": f"Bearer {chat.server.key}", "X-Id": 7})
    assert chat.server.requests[0].headers["x-id"] == "7"


def test_a_query_in_base_url_stays_after_the_path():
    connection = Connection(base_url="http://127.0.0.1/ai/?v=2")
    assert connection.url("/chat") == "http://127.0.0.1/ai/chat?v=2"
    assert connection.url("/models?limit=9") == "http://127.0.0.1/ai/models?limit=9&v=2"


async def test_a_named_proxy_is_used_and_its_password_is_never_shown(chat):
    with ModelServer(Turn, [], "another key") as proxy, pytest.raises(ProviderError, match="401"):
        await chat.ask(proxy=proxy.url)
    address = dead_address()
    with pytest.raises(ProviderError) as caught:
        await chat.ask(proxy=f"http://me:pw@{address}")
    assert f"through http://me:***@{address}" in str(caught.value)
    assert chat.server.requests == []


@pytest.mark.parametrize(
    "fields",
    [
        {"api_key": "${GATEWAY_API_KEY}"},
        {"api_key": "sk-${GATEWAY_API_KEY}"},
        {"api_key": "-", "headers": {"X-Key": "${GATEWAY_API_KEY}"}},
    ],
)
async def test_a_refusal_names_the_variable_that_is_not_set(either, fields):
    with pytest.raises(ProviderError, match=r"HTTP 401.*variable GATEWAY_API_KEY is not set"):
        await either.ask(**fields)
