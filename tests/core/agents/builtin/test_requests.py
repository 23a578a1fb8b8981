"""What a whole run sends, in each format."""

import gc
import json
from itertools import pairwise

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core.domain.thinking import ThinkingSplitter
from council_tui.demo.stand_in.turns import Turn, call
from tests.support.experts import result_of
from tests.support.scripts import FIX, finish

READ = call("read", path="calc.py")


def speak(roster, format):
    data = json.loads(roster.read_text())
    name = "claude" if format == "anthropic" else "open"
    data["providers"][name]["format"] = format
    data["members"] = [each for each in data["members"] if each["provider"] == name]
    roster.write_text(json.dumps(data))


def unmarked(value):
    if isinstance(value, dict):
        return {name: unmarked(each) for name, each in value.items() if name != "cache_control"}
    return [unmarked(each) for each in value] if isinstance(value, list) else value


@pytest.mark.parametrize("format", ["openai", "responses", "anthropic"])
async def test_each_request_begins_with_the_whole_of_the_last(council, roster, server, format):
    speak(roster, format)
    turns = Turn("Looking.", [READ] * 25), Turn("No call"), FIX, finish()
    assert (await result_of(council, server, *turns)).files_changed == ["calc.py"]
    name = "input" if format == "responses" else "messages"
    for earlier, later in pairwise(unmarked(each.body) for each in server.requests):
        assert json.dumps(later | {name: later[name][: len(earlier[name])]}) == json.dumps(earlier)
    if format == "anthropic":
        for earlier, later in pairwise(each.body for each in server.requests):
            ends = later["messages"][len(earlier["messages"]) - 1], later["messages"][-1]
            marked = later["system"][-1], *(each["content"][-1] for each in ends)
            assert all("cache_control" in each for each in marked)


@pytest.mark.parametrize("format", ["openai", "responses", "anthropic"])
async def test_sent_requests_are_freed_without_a_collection(council, roster, server, format):
    speak(roster, format)
    gc.collect()
    gc.disable()
    try:
        await result_of(council, server, *[Turn("Looking.", [READ])] * 3, FIX, finish())
        kept = [each for each in gc.get_objects() if type(each) is httpx.Request]
    finally:
        gc.enable()
    assert (len(server.requests), kept) == (5, [])


async def test_a_writers_prompt_and_tools_fit_in_6000_bytes(council, roster, server):
    speak(roster, "openai")
    await result_of(council, server, finish(), check="true")
    [sent] = server.requests
    tools = json.dumps(sent.body["tools"], separators=(",", ":"))
    assert len((sent.system + tools).encode()) <= 6000


async def test_think_tags_are_replayed_but_are_not_the_experts_words(council, server):
    written = "<think>Private</think>Reading."
    turns = Turn(written, [READ]), Turn("<think>Private</think>", [finish("")])
    result = await result_of(council, server, *turns, role="scout", model="open/small")
    assert server.requests[-1].body["messages"][2]["content"] == written
    events = council.runs.transcript(result.execution_metadata.execution_id).read()
    said = [each.text for each in events if each.kind == "assistant_text" and not each.reasoning]
    assert "".join(said) == result.summary == "Reading."


@given(cuts=st.lists(st.integers(0, 40)))
@pytest.mark.parametrize(
    ("text", "reasoning", "answer"),
    [
        ("\n<THINK>a < b</think>Yes <b>", "a < b", "\nYes <b>"),
        ("<thinking>cut off </thi", "cut off </thi", ""),
        ("No opening.</think>\nYes", "", "No opening.\nYes"),
        ("Strip `<think>` and `</think>`", "", "Strip `<think>` and `</think>`"),
    ],
)
def test_think_tags_are_found_wherever_the_stream_is_cut(text, reasoning, answer, cuts):
    splitter = ThinkingSplitter()
    pieces = [p for a, b in pairwise([0, *sorted(cuts), None]) for p in splitter.feed(text[a:b])]
    pieces += splitter.rest()
    told = ["".join(p.text for p in pieces if p.reasoning == kind) for kind in (True, False)]
    assert told == [reasoning, answer]
