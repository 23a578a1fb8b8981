import json
import os

import pytest

from council_tui.core import Answer, Assignment, Council, CouncilError, DebateRequest
from council_tui.demo.stand_in.turns import Turn, call
from tests.support.command import KEY
from tests.support.experts import Gate, bash, processes_named, question_of, result_of, start
from tests.support.panels import Stall
from tests.support.scripts import ASK, FIX, finish, refusing
from tests.support.settings import configure
from tests.support.waiting import until


@pytest.fixture
def through_pi(roster, pi_login, monkeypatch):
    member = {"id": "plan", "format": "pi", "model": "small", "tier": "strong", "retries": 1}
    member["price"] = {"input": 1, "output": 1}
    roster.write_text(json.dumps({"members": [member], "retry_backoff": 0.01}))
    monkeypatch.delenv("STAND_IN_KEY")
    return member


@pytest.fixture
async def council(repo, through_pi, real):
    real("pi")
    async with Council(repo.path) as council:
        council.setup.set_recording(True)
        yield council


async def test_a_writer_is_held_to_every_rule_and_its_change_merges(council, server, repo, home):
    folder_obstacle = [call("read", path=str(home / ".pi/agent/auth.json"))]
    folder_obstacle += [
        bash('cat ~/.pi/agent/auth.json; touch "$HOME/out"'),
        call("codemode", code="1"),
    ]
    turns = Turn("我看一下。\u2028", folder_obstacle), ASK, (gate := Gate(FIX)), finish("Fixed.")
    handle = await start(council, server, *turns, check="grep 'a + b' calc.py")
    await question_of(council, handle.id)
    await council.runs.respond(handle.id, Answer(kind="decision", choice="Spaces"))
    await gate.reached()
    await council.runs.steer(handle.id, "Keep it small")
    gate.open()
    result, last = await handle, server.requests[-1]
    assert (result.status, result.model) == ("success", "plan/small")
    assert {"edit", "bash", "finish"} <= set(last.tools) and "codemode" not in last.tools
    assert KEY not in str(last.body) and not (home / "out").exists()
    assert "Spaces" in last.results[3] and "Keep it small" in last.said[-1]
    assert result.execution_metadata.usage.input_tokens > 1000 and len(server.requests) == 4
    said = [getattr(each, "text", "") or "" for each in council.runs.transcript(handle.id).read()]
    assert "我看一下。" in "".join(said)
    await council.changes.merge(handle.id)
    assert "a + b" in repo.git("show", "HEAD:calc.py")


async def test_an_abort_closes_the_request_and_ends_pi(council, server):
    before = set(processes_named(" pi"))
    handle = await start(council, server, FIX, stall := Stall(server))
    await until(lambda: stall.begun)
    started = set(processes_named(" pi")) - before
    assert started
    await council.runs.abort(handle.id)
    assert ((result := await handle).status, result.files_changed) == ("aborted", ["calc.py"])
    await until(lambda: stall.hung_up and not started <= set(processes_named(" pi")))


async def test_only_councils_retries_are_made_and_failures_are_named(
    council, server, roster, through_pi, pi_files
):
    result = await result_of(council, server, refusing("Busy", 503), role="scout")
    assert "503" in result.summary and len(server.requests) == 2
    await council.routing.reset("*")
    pi_files(auth={"plan": {"type": "api_key", "key": "only-pi-knows-this"}})
    refused = await result_of(council, server, finish(), role="scout")
    assert "provided: [redacted]" in refused.summary and "/login" in refused.summary
    pi_files(auth={})
    assert "/login" in (await result_of(council, server, finish(), role="scout")).summary
    roster.write_text(json.dumps({"members": [through_pi | {"model": "absent"}]}))
    assert "Pi has no model" in (await result_of(council, server, finish(), role="scout")).summary
    assert len(server.requests) == 2


async def test_pi_takes_over_as_a_backup_in_the_middle(council, server, roster):
    direct = {"id": "own", "base_url": f"{server.url}/v1", "api_key": KEY, "model": "large"}
    direct |= {"tier": "strong", "backups": [{"format": "pi", "model": "plan/small"}]}
    roster.write_text(json.dumps({"members": [direct]}))

    def ending(request):
        return refusing("No", 400)(request) if request.model == "large" else finish()

    assert (await result_of(council, server, FIX, ending)).status == "success"
    assert server.requests[-1].model == "small" and server.requests[-1].turn == 1


async def test_a_missing_or_broken_pi_is_named_with_the_fix(repo, through_pi, tmp_path):
    environ = dict(os.environ, PATH=f"{tmp_path}{os.pathsep}/usr/bin{os.pathsep}/bin")
    [entry] = await Council(repo.path, environ=environ).roster()
    assert "Pi is not on PATH; run `npm install" in entry.problem
    (tmp_path / "pi").write_text("#!/bin/sh\necho 'Unknown option: --no-approve'; exit 2\n")
    (tmp_path / "pi").chmod(0o755)
    async with Council(repo.path, environ=environ) as council:
        result = await (await council.delegate(Assignment(role="scout", task="Look")))
        assert "Unknown option" in result.summary and "needs Pi 1.10" in result.summary
        with pytest.raises(CouncilError, match="No model is enabled"):
            await council.panel.debate(DebateRequest(prompt="Tabs?"))
        configure(budget={"dailyUsd": 5})
        result = await (await council.delegate(Assignment(role="scout", task="Look")))
        assert "no budget can hold a model that Pi runs" in result.summary
