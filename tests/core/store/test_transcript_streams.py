import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core.domain import events
from council_tui.core.domain.token_cost import Usage
from council_tui.core.store.transcript_streams import StreamReader, StreamWriter

STAMPS = {"t", "execution_id", "role", "model", "attempt", "line"}
ENDING = [events.Ended(kind="failed", status="failed", failure_type="timeout", duration_ms=5)]
ENDING.append(events.Final())
EVERY_KIND = [
    events.Started(reasoning_level="high"),
    events.AssistantText(text="一\u2028二\x85三\n", reasoning=True),
    events.ToolStarted(tool="edit", call_id="c1", args_summary="a.py"),
    events.ToolFinished(tool="edit", call_id="c1", ok=True, added=2, removed=0),
    events.ToolOutput(tool="bash", text="out", ok=False, omitted_bytes=9, args_text="{}"),
    events.Note(kind="interaction_opened", text="May I?", tool="run_check"),
    events.UsageReported(usage=Usage(input_tokens=3, estimated_cost=0.5)),
    events.Check(status="failed", command="make test", exit_code=2, text="boom"),
    *ENDING,
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "observability" / "exec_1.jsonl"


def write(path, run, written, max_bytes=100_000, max_events=None):
    writer = StreamWriter(path, run, max_bytes, max_events)
    for event in written:
        writer.write(event)
    writer.close()


def contents(read):
    return [event.model_dump(exclude=STAMPS) for event in read]


def test_every_field_of_every_kind_survives_the_file(path, run):
    write(path, run, EVERY_KIND)
    assert contents(StreamReader(path).read()) == contents(EVERY_KIND)
    lines = [json.loads(line) for line in path.read_bytes().splitlines()]
    stamps = {(line["executionId"], line["role"], line["model"], line["attempt"]) for line in lines}
    assert stamps == {("exec_1", "scout", "open/small", 1)}
    assert [line["line"] for line in lines if "line" in line] == [2, 5]
    assert path.stat().st_mode & 0o777 == 0o600


@given(st.integers(20, 400), st.none() | st.integers(1, 500))
def test_a_follower_gets_each_event_once_however_the_bytes_arrive(path, run, size, batch):
    path.unlink(missing_ok=True)
    write(path, run, EVERY_KIND)
    content, reader, read = path.read_bytes(), StreamReader(path), []
    with path.open("wb", buffering=0) as file:
        for start in range(0, len(content), size):
            file.write(content[start : start + size])
            while more := reader.read(batch):
                read += more
    assert contents(read) == contents(EVERY_KIND)


@pytest.mark.parametrize("limit", [{"max_events": 2}, {"max_bytes": 1200}])
def test_a_full_stream_says_so_once_and_still_gets_its_outcome(path, run, limit):
    write(path, run, [events.AssistantText(text="中" * 120)] * 9 + ENDING, **limit)
    kinds = [event.kind for event in StreamReader(path).read()]
    assert kinds == ["assistant_text"] * 2 + ["stream_truncated", "failed", "delegation_final"]


def test_damaged_lines_and_unknown_kinds_are_skipped(path):
    path.parent.mkdir()
    path.write_bytes(b'\xff{\n{"kind":"new"}\n[]\n\n{"kind":"started","new":1}\r\n')
    assert [event.kind for event in StreamReader(path).read(1)] == ["started"]


def test_a_file_that_shrinks_is_read_again(path, run):
    reader = StreamReader(path)
    write(path, run, EVERY_KIND)
    reader.read()
    path.unlink()
    write(path, run, ENDING)
    assert contents(reader.read()) == contents(ENDING)


def test_text_that_utf8_cannot_carry_is_recorded(path, run):
    write(path, run, [events.AssistantText(text="half \ud83d")])
    assert StreamReader(path).read()[0].text == "half \ufffd"


def test_a_stream_that_cannot_be_written_troubles_nobody(path, run):
    path.parent.touch()
    write(path, run, EVERY_KIND)
    assert StreamReader(path).read() == []


def test_the_end_can_be_read_first(tmp_path):
    path = tmp_path / "stream.jsonl"
    path.write_text("".join(f'{{"kind":"assistant_text","text":"{n}"}}\n' for n in range(10)))
    reader = StreamReader(path)
    assert [event.text for event in reader.ending(90)] == ["8", "9"]
    assert len(reader.read()) == 10
