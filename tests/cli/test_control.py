import json
import re
import shlex
import signal

import pytest

from council_tui.core import Answer
from council_tui.demo.stand_in.turns import call
from tests.support.awkward import is_running
from tests.support.experts import HANG, WORKER, bash, change_by, hanging_pid, question_of
from tests.support.scripts import ASK, FIX, by_role, finish, in_order
from tests.support.waiting import until

DELEGATE = "delegate", WORKER, "Fix add", "--timeout-ms", "60000"


def announced(process):
    """The arguments of the next command that it offers on stderr."""
    lines = (line.decode().strip() for line in iter(process.stderr.readline, b""))
    return shlex.split(next(line for line in lines if line.startswith("council respond")))[1:]


def test_questions_are_answered_from_another_process_as_announced(cli, server):
    history = call("request_tool", tool="git_history", reason="To see who wrote it.")
    server.script = in_order(ASK, ASK, history, finish())
    running = cli.start(*DELEGATE, "--json", bufsize=0)
    *choose, _ = announced(running)
    id = choose[1]
    (live,) = cli.reply("status", "--view", "running")["running"]
    assert (live["id"], live["pendingInteraction"]["request"]["kind"]) == (id, "decision")
    shown = cli.shown("status", "--view", "running")
    assert "waiting  Fix add\n◆ The worker asks: Tabs or spaces?\n  1. Tabs\n  2. Spaces" in shown
    assert cli.reply(*choose, "3")["status"] == "kind-mismatch"
    assert cli.reply("steer", id, "Be", "brief") == {"executionId": id, "status": "queued"}
    assert cli.reply(*choose, "2") == {"executionId": id, "status": "resolved", "kind": "decision"}

    assert announced(running)[:-1] == choose
    assert cli.shown("respond", id, "--kind", "decision", "--other", "两个都行") == "Answered."
    assert cli.reply(*announced(running)[:-1], "once")["status"] == "resolved"

    code, out, _ = cli.end(running)
    assert (code, json.loads(out)["executionMetadata"]["interactionRounds"]) == (0, 3)
    last = server.requests[-1]
    assert "Spaces" in last.results[0] and "两个都行" in last.results[1]
    assert "git_history" in last.tools and any("Be brief" in text for text in last.said)


async def test_aborting_a_job_from_another_process_fails_its_command(cli, council, server):
    server.script = by_role(in_order(FIX, ASK))
    running = cli.start("run", "Fix add", bufsize=0)
    id = announced(running)[1]
    job = council.runs.get(id).job_id
    reply = cli.reply("abort", job, "--reason", "Wrong branch")
    assert reply == {"executionId": job, "status": "abort-requested", "reason": "Wrong branch"}
    code, out, _ = cli.end(running)
    result = json.loads(out)
    assert (code, result["status"], result["change"]) == (1, "aborted", id)
    assert "Wrong branch" in result["executions"][0]["summary"]


async def test_ctrl_c_keeps_the_work_and_leaves_no_child(cli, council, server):
    server.script = by_role(in_order(FIX, bash(HANG)))
    with cli.terminal("run", "Fix add") as terminal:
        child = await hanging_pid()
        terminal.wait_for("The worker is at work on claude/large")
        terminal.press("ctrl+c")
        assert terminal.wait_for_exit() == 1
    assert "Job aborted" in terminal.text and "Traceback" not in terminal.text
    change = re.search(r"council merge (\w+)", terminal.text)[1]
    assert b"+    return a + b" in await council.changes.patch(change)
    await until(lambda: not is_running(child))


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGTERM, "aborted"), (signal.SIGHUP, "failed")]
)
async def test_a_signal_ends_a_delegation_with_its_result(cli, server, number, status):
    server.script = in_order(FIX, bash(HANG))
    running = cli.start(*DELEGATE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    child = await hanging_pid()
    running.send_signal(number)
    code, out, _ = cli.end(running)
    result = json.loads(out)
    assert (code, result["status"], result["filesChanged"]) == (0, status, ["calc.py"])
    assert result["executionMetadata"].get("interrupted", False) == (status == "failed")
    await until(lambda: not is_running(child))


async def test_under_nohup_it_outlives_a_hang_up_and_its_stderr(cli, council, server):
    server.script = in_order(ASK, ASK, finish())
    running = cli.start(*DELEGATE, launcher=["nohup"], bufsize=0)
    id = announced(running)[1]
    running.send_signal(signal.SIGHUP)
    running.stderr.close()
    for round in (1, 2):
        await question_of(council, id, round)
        await council.runs.respond(id, Answer(kind="decision", choice="1"))
    assert json.loads(running.stdout.read())["status"] == "success"
    assert running.wait(40) == 0


async def test_a_signal_during_a_merges_check_changes_nothing(cli, council, repo, server):
    change = await change_by(council, server, FIX, check=f"test ! -f later.txt || {{ {HANG}; }}")
    head = repo.commit("Later", {"later.txt": "x"})
    running = cli.start("merge", change)
    child = await hanging_pid()
    running.terminate()
    assert cli.end(running) == (
        143,
        "",
        "Interrupted. `council status` shows where things stand.\n",
    )
    assert (repo.git("rev-parse", "HEAD"), repo.git("status", "--porcelain")) == (head, "")
    assert "-check" not in repo.git("worktree", "list")
    await until(lambda: not is_running(child))
