import json

import pytest

from council_tui.core import Answer
from council_tui.demo.stand_in.turns import Turn, call
from tests.conftest import KEY
from tests.support import settings
from tests.support.experts import HANG, bash, hanging_pid, question_of, result_of, start
from tests.support.scripts import FIX, finish


def configure(council, **observability):
    settings = {"security": {"observability": observability}}
    (council.data_directory / "council-config.json").write_text(json.dumps(settings))


def events_of(council, result):
    return council.runs.transcript(result.execution_metadata.execution_id).read()


async def test_a_transcript_tells_the_story_in_order(council, server):
    turns = Turn("先改符号。", [FIX]), bash('echo "$PWD/calc.py"; exit 1'), finish()
    events = events_of(council, await result_of(council, server, *turns, check="echo fine"))
    whole = [event for event in events if not getattr(event, "streaming", None)]
    assert [event.kind for event in whole if event.kind != "assistant_text"] == [
        *("started", "usage", "tool_started", "tool_output", "usage", "tool_started"),
        *("tool_output", "usage", "check", "check", "completed", "delegation_final"),
    ]
    assert "".join(e.text for e in whole if e.kind == "assistant_text") == "先改符号。"
    edit, shell = (event for event in whole if event.kind == "tool_output")
    assert (edit.args_summary, edit.ok, edit.added, edit.removed) == ("calc.py", True, 1, 1)
    assert (shell.text, shell.ok) == ("calc.py\n[exit code 1]", False)
    assert [e.call_id for e in whole if e.kind == "tool_started"] == [edit.call_id, shell.call_id]


@pytest.mark.parametrize(
    ("level", "recorded"),
    [
        ("none", ["FIRST"]),
        ("assistant", ["FIRST", "LAST"]),
        ("assistant+tool-tail", ["FIRST", "LAST", "TAIL"]),
        ("transcript", ["FIRST", "LAST", "HEAD", "TAIL"]),
        ("transcript+args", ["FIRST", "LAST", "HEAD", "TAIL", "NAME"]),
    ],
)
async def test_each_content_level_records_no_more_than_it_says(
    council, server, repo, level, recorded
):
    configure(council, expertWindow="interactive", contentStream=level, contentEventBytes=1024)
    repo.write({"NAME": "HEAD\n" + "中间\n" * 500 + "TAIL\n"})
    turn = Turn(f"FIRST {'word ' * 100} LAST", [call("read", path="NAME")])
    events = events_of(council, await result_of(council, server, turn, finish(), role="scout"))
    text = "".join(e.text for e in events if e.kind == "assistant_text")
    text += "".join(event.to_json() for event in events)
    assert [word for word in ("FIRST", "LAST", "HEAD", "TAIL", "NAME") if word in text] == recorded


async def test_by_default_nothing_is_recorded(council, server):
    configure(council)
    result = await result_of(council, server, Turn("Words", [FIX]), finish())
    assert not council.runs.get(result.execution_metadata.execution_id).recorded
    assert not (council.data_directory / "observability").exists()


async def test_no_key_reaches_the_disk_or_the_model_by_any_route(council, server, repo, home):
    configure(
        council, expertWindow="interactive", contentStream="transcript+args", redactToolArgs=False
    )
    settings.configure(security={"sandbox": "off"})
    repo.commit("Careless", {"key.txt": KEY})
    ask = call("request_decision", question=KEY, options=[KEY, "No"], context=KEY)
    calls = [call("read", path="key.txt"), bash(f"cat key.txt; env; : {KEY}"), ask]
    fields = dict.fromkeys(("task", "task_description"), f"Use {KEY}")
    check = f'cat key.txt; echo {KEY} > "$HOME/seen"; {HANG}'
    turns = Turn(f"It is {KEY}", calls), finish(KEY, risks=[KEY])
    handle = await start(council, server, *turns, check=check, **fields)
    await question_of(council, handle.id)
    await council.runs.steer(handle.id, KEY)
    await council.runs.respond(handle.id, Answer(kind="decision", other_text=KEY))
    await hanging_pid()
    await council.runs.abort(handle.id, KEY)
    await handle

    told = server.requests[-1]
    assert KEY not in "".join([*told.said, *told.results, (home / "seen").read_text()])
    files = [path for path in council.data_directory.rglob("*") if path.is_file()]
    assert [path.name for path in files if KEY in path.read_text()] == []
    events = council.runs.transcript(handle.id).read()
    assert "".join(e.text for e in events if e.kind == "assistant_text") == "It is [redacted]"
