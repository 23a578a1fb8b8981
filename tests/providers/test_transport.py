import asyncio
import json
import socket
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from council_tui.core.domain.conversation import Conversation, ToolResult, ToolSpec, UserMessage
from council_tui.core.providers import transport
from council_tui.core.providers.errors import ProviderError
from council_tui.core.providers.roster import Connection
from council_tui.demo.stand_in.server import ModelServer
from council_tui.demo.stand_in.turns import Raw, Turn, call
from tests.providers.wires import block, chunk, dead_address, plain, sse, stop

TEXT = "先看\u2028a\x85🙂"
ARGUMENTS = '{"path": "购物车.py"}'
EVENTS = {
    "openai": [
        chunk(content=TEXT),
        chunk(tool_calls=[{"id": "c", "function": {"name": "read", "arguments": ARGUMENTS}}]),
        chunk("tool_calls") | {"usage": {"prompt_tokens": 5, "completion_tokens": 2}},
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
    size=st.integers(1, 60),
    line_end=st.sampled_from([b"\n", b"\r\n", b"\r"]),
    opening=st.sampled_from([b"", b"\xef\xbb\xbf", b": working\n\n", b"event: ping\n\n"]),
)
def test_any_framing_of_a_stream_gives_the_same_reply(either, size, line_end, opening):
    content = (opening + sse(*EVENTS[either.fields["format"]])).replace(b"\n", line_end)
    either.answer(Raw([content[at : at + size] for at in range(0, len(content), size)]))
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


async def test_a_finished_reply_survives_the_connection_dropping_before_its_usage(chat):
    def dropped():
        yield sse(chunk("stop", content="Whole"))
        raise RuntimeError("The server dies here.")

    chat.answer(Raw(dropped()))
    reply = await chat.ask()
    assert (reply.message.text, reply.usage.approximate) == ("Whole", True)


async def test_an_endless_reply_is_cut_off(chat, monkeypatch):
    monkeypatch.setattr(transport, "MAX_REPLY_BYTES", 50_000)
    chat.answer(Raw(iter(lambda: sse(chunk(content="on and on " * 100)), None)))
    with pytest.raises(ProviderError, match="cut off"):
        await chat.ask()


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


async def test_the_systems_proxy_is_not_used_for_loopback(chat, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://{dead_address()}")
    assert (await chat.ask()).message.calls[0].name == "finish"


def test_a_missing_certificate_file_is_explained(monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone.pem"))
    transport.ssl_context.cache_clear()
    with pytest.raises(ProviderError, match="SSL_CERT_FILE"):
        transport.ssl_context()
