"""Plans, questions and later rounds on the command line."""

import asyncio

import pytest

from tests.support.scripts import FIX, finish, in_order, in_rounds
from tests.support.threads import TASK, asking, cast, note, sent_to
from tests.support.waiting import until


def test_a_plan_is_revised_and_approved_in_its_own_terminal(cli, server):
    planner = in_order(finish("First plan."), finish("Second plan."))
    server.script = cast(planner=planner, writer=in_order(FIX, finish()))
    with cli.terminal("run", "--plan", TASK) as terminal:
        terminal.wait_for("press Enter:")
        terminal.type("7\r")
        terminal.wait_for("Choose one of")
        terminal.type("Only step 1\r")
        asyncio.run(until(lambda: terminal.text.count("press Enter:") == 2))
        terminal.type("1\r")
        assert terminal.wait_for_exit() == 0
    assert "Only step 1" in sent_to(server, "writer")[0].said[0]


@pytest.mark.parametrize("saved", [b"Mine\n- \xc3\xa9\n", b"\xef\xbb\xbfMine\r\n- \xc3\xa9\r\n"])
async def test_an_edited_plan_comes_from_a_file(saved, cli, council, server, tmp_path):
    server.script = cast(planner=in_order(finish("Theirs.")), writer=in_order(FIX, finish()))
    id = cli.reply("run", "--plan", "--detach", TASK)["id"]
    respond = "respond", (await asking(council, id)).id, "--kind", "decision", "--plan"
    plan = tmp_path / "plan.md"
    assert "cannot be read" in cli.error(*respond, str(plan))
    plan.write_text("Mine", "utf-16")
    assert "not UTF-8" in cli.error(*respond, str(plan))
    plan.write_bytes(b"")
    assert cli.reply(*respond, str(plan))["status"] == "kind-mismatch"
    plan.write_bytes(saved)
    assert cli.reply(*respond, str(plan))["status"] == "resolved"
    assert cli.reply("wait", id)["status"] == "success"
    assert sent_to(server, "writer")[0].said[0].endswith("approved\nMine\n- é")


def test_wait_prints_a_threads_latest_round(cli, server):
    server.script = cast(writer=in_rounds([FIX, finish()], [note("a.txt"), finish()]))
    id = cli.reply("run", TASK)["id"]
    later = cli.reply("follow-up", id, "Add a note", "--detach")["id"]
    assert cli.reply("wait", id)["change"] == later
    assert cli.reply("wait", later)["filesChanged"] == ["a.txt", "calc.py"]
    assert "There is no run" in cli.error("wait", "exec_none")
