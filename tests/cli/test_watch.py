import json
import os
import re
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core.store.transcript_streams import any_event
from council_tui.render.cells import text_of, width_of
from council_tui.render.palette import DARK, Palette
from council_tui.render.watch import PanelStyle, plain_lines
from tests.support.scripts import finish, in_order
from tests.support.settings import configure, save

CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029]")
STORY = [
    {"kind": "started"},
    {"kind": "assistant_text", "text": "先看一下 the cart."},
    {"kind": "tool_started", "tool": "bash", "argsSummary": "pytest -q"},
    {"kind": "tool_output", "tool": "bash", "text": "one\ntwo\n\x1b[31mthree\x9b", "ok": False},
    {"kind": "attention", "code": "tool_silence", "text": "It is silent."},
    {"kind": "interaction_opened", "text": "Tabs?"},
    {"kind": "interaction_answered", "text": "Yes"},
    {"kind": "from_the_future", "attempt": 2},
    {"kind": "failed", "status": "failed", "failureType": "timeout", "durationMs": 3200},
    {"kind": "delegation_final"},
]


def lines(events):
    stamp = {"t": "2026-01-05T09:30:00Z", "role": "scout", "model": "a/b", "executionId": "e1"}
    return "".join(json.dumps(stamp | event, ensure_ascii=False) + "\n" for event in events)


def stream(events, ending="", name="e1"):
    return save(f"observability/{name}.jsonl", lines(events) + ending)


def test_each_style_prints_the_whole_file_whatever_the_settings(cli):
    save("council-config.json", "{broken")
    stream(STORY, 'not json\n{"kind": "half')
    watch = ["watch", "--exec", "e1"]
    panel = [*watch, "--style", "panel", "--columns", "40"]
    commands = [*watch, "--max-lines", "2"], [*watch, "--json"], panel, [*panel, "--color"]
    plain, raw, bare, coloured = cli.each(*commands, env=os.environ | {"TZ": "UTC"})
    assert plain[2] == "[watch] e1: skipped 1 unreadable line\n"
    assert plain[1].replace("09:30:00 [scout a/b] ", "").splitlines() == [
        "started",
        "says: 先看一下 the cart.",
        "tool bash (pytest -q)",
        "tool bash FAILED",
        *("      … 1 earlier line hidden", "      two", "      three"),
        "WARNING: It is silent.",
        "WAITING FOR HOST: Tabs?",
        "host answered: Yes",
        "09:30:00 [scout a/b #2] from_the_future",
        "failed: failed (timeout) in 3s",
    ]
    assert list(map(json.loads, raw[1].splitlines())) == list(
        map(json.loads, lines(STORY).splitlines())
    )
    assert "▌$ pytest -q" in bare[1] and not CONTROL.search(plain[1] + raw[1] + bare[1])
    shaded = [re.sub("\x1b.*?m", "", row) for row in coloured[1].splitlines() if "48;5" in row]
    assert list(map(width_of, shaded)) == [40] * 4


def test_following_says_truly_why_it_ended(cli):
    paths = [stream(STORY[:count], name=f"e{count}") for count in (1, 2, 3, 9)]
    follow = ["--follow", "--interval-ms", "50", "--quiet-ms", "250"]
    growing, deleted, hung, quiet = (
        cli.start(
            "watch", "--exec", path.stem, *follow, *(["--timeout-ms", "1000"] * (path.stem == "e3"))
        )
        for path in paths
    )
    assert b"started" in growing.stdout.readline() and b"started" in deleted.stdout.readline()
    time.sleep(0.4)
    with paths[0].open("a") as file:
        file.write(lines(STORY[1:]))
    paths[1].unlink()
    ends = [cli.end(process) for process in (growing, deleted, hung, quiet)]
    reasons = [
        "[watch] e1: stream closed (delegation finished)",
        "was deleted",
        "timed out",
        "silence",
    ]
    assert [(code, why in err) for (code, _, err), why in zip(ends, reasons, strict=True)] == [
        (0, True),
        (1, True),
        (0, True),
        (0, True),
    ]


def test_a_missing_stream_lists_the_others(cli):
    stream(STORY)
    for code, _, err in cli.each(["watch"], ["watch", "--exec", "../e1"]):
        assert code == 1 and err.endswith(": e1.\n")


def test_a_window_opens_on_the_real_watch_command_without_the_task_or_keys(
    cli, server, home, monkeypatch
):
    terminal = home / "my terminal"
    script = '{ echo "$@" "$STAND_IN_KEY"; "$@"; } > "$HOME/a" 2>&1; mv "$HOME/a" "$HOME/window"'
    terminal.write_text(f"#!/bin/sh\n{script}\n")
    terminal.chmod(0o755)
    configure(security={"observability": {"expertWindow": "interactive", "autoOpenWindow": True}})
    server.script = in_order(finish())
    delegate = "delegate", "scout", "A private task", "--timeout-ms", "60000"
    monkeypatch.delenv("TMUX", raising=False)
    assert "has no terminal" in cli.reply(*delegate)["risks"][0]
    monkeypatch.setenv("EXPERT_COUNCIL_TERMINAL", str(terminal))
    assert "risks" not in cli.reply(*delegate)
    deadline = time.monotonic() + 30
    while not (home / "window").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    command, _, shown = (home / "window").read_text().partition("\n")
    assert command.startswith(sys.executable) and command.endswith("--color --hold ")
    assert "--timeout-ms 900000" in command and "private" not in command
    assert "completed: success" in shown and "delegation finished" in shown


_FIELDS = ("text", "tool", "argsSummary", "role", "model", "command", "reasoningLevel")
_EVENT = st.builds(
    lambda event, name, text: any_event(json.dumps(event | {name: text}).encode()),
    st.sampled_from([*STORY, {"kind": "tool_output", "tool": "t", "text": "a", "streaming": True}]),
    st.sampled_from([*_FIELDS, "kind"]),
    st.text(st.sampled_from("a 中\n\r\x1b[\x9b\x7f\u2028`"), max_size=30),
)


@given(st.lists(_EVENT, max_size=12), st.integers(20, 60))
def test_no_field_brings_a_control_character_or_breaks_the_width(events, width):
    panel = PanelStyle(3)
    blocks = [block for event in events for block in panel.feed([event])] + panel.close()
    rows = [text_of(row.segments) for block in blocks for row in block.rows(width, Palette(DARK))]
    plain = [line for event in events for line in plain_lines(event, 3, 20)]
    assert all(width_of(row) == width for row in rows)
    assert not any(CONTROL.search(line) or "\n" in line for line in rows + plain)


@pytest.mark.parametrize("size", [1, 3, 100])
def test_the_panel_prints_each_piece_of_prose_once_however_it_arrives(size):
    text = "One two.\n\n```py\nx = 1\n```\nEnd"
    said = [
        {"kind": "assistant_text", "text": text[at : at + size]} for at in range(0, len(text), size)
    ]
    panel = PanelStyle(3)
    blocks = [b for event in said for b in panel.feed([any_event(json.dumps(event).encode())])]
    assert [block.text for block in blocks + panel.close()] == ["One two.", "", "x = 1", "End"]
