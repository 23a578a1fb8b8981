import json
import subprocess
import sys
from pathlib import Path

from tests.support.scripts import FIX, capable, finish, in_order, refusing
from tests.support.settings import save

WORKER = "implementation-worker"


def test_the_script_for_programs_never_opens_the_app(repo):
    script = Path(sys.executable).with_name("expert-council")
    for words in ([], ["--json"]):
        done = subprocess.run([script, *words], capture_output=True, text=True, check=True)
        assert done.stdout.startswith("Usage: expert-council")


def test_a_change_is_verified_judged_counted_and_cleaned_up(cli, server, repo):
    server.script = in_order(FIX, finish())
    elsewhere = "--telemetry", "../mine.jsonl"
    result = cli.reply(
        "delegate", WORKER, "Fix", "--timeout-ms", "60000", "--budget", "$1", *elsewhere
    )
    id = result["executionMetadata"]["executionId"]
    replies = cli.each(
        ["verify", "--exec", id, "--command", '["grep", "a - b", "calc.py"]'],
        ["feedback", id, "--verification", "Passed", *elsewhere],
        ["usage", "--days", "1", *elsewhere],
    )
    assert [code for code, _, _ in replies] == [0, 0, 0]
    verified, judged, usage = (json.loads(out) for _, out, _ in replies)
    assert verified["exitCode"] == 1
    assert judged == {"executionId": id, "status": "recorded", "verificationPassed": True}
    assert usage["total"]["costUsd"] == result["executionMetadata"]["usage"]["estimatedCost"]
    assert len((repo.path.parent / "mine.jsonl").read_text().splitlines()) == 2
    assert cli.reply("cleanup", id)["removedCount"] == 1
    assert "100% of 1 run succeeded" in cli.shown("usage", *elsewhere)


def test_inspect_shows_a_session_its_files_and_its_markers(cli, server, repo, monkeypatch):
    policy = repo.path.parent / "policy.json"
    policy.write_text(json.dumps({"sessions": {"s": {"deny": ["claude"]}}}))
    monkeypatch.setenv("EXPERT_COUNCIL_ROUTE_POLICY", str(policy))
    save("council-compositions.json", {"compositions": [{"name": "c"}], "sessions": {"s": "c"}})
    server.script = in_order(refusing("model_not_found", 404))
    session = "--session-key", "s"
    assert (
        cli.reply("delegate", "scout", "Look", "--timeout-ms", "9000", *session)["model"]
        == "open/small"
    )
    found, saved = (
        json.loads(out) for _, out, _ in cli.each(["inspect", *session], ["compositions", *session])
    )
    assert found["routePolicy"] == {
        "sessionKey": "s",
        "effective": {"deny": ["claude"]},
        "session": {"deny": ["claude"]},
        "sourcePath": str(policy),
    }
    assert found["compositions"] == saved and saved["sessionBinding"] == "c"
    assert found["billingSources"]["open/small"]["source"] == "pi-model-catalog"
    assert found["providerLimits"][0]["remainingWeekly"] == 150_000_000
    assert "open/small is marked unavailable for 24 h" in cli.shown("inspect")
    assert cli.reply("reset", "open") == {"cleared": ["open/small"]}


def test_calibration_shows_its_cost_and_starts_only_when_told(cli, server):
    server.script = capable
    code, out, err = cli("calibrate", "open/small")
    assert (code, out, server.requests) == (1, "", []) and "should cost $0.03" in err
    with cli.terminal("calibrate", "open/small") as terminal:
        terminal.wait_for("Start?")
        terminal.type("y\n")
        assert terminal.wait_for_exit() == 0 and "tool reliability 10" in terminal.text


def test_bad_values_are_named_by_their_flags(cli):
    cases = {
        "--budget": ["run", "Fix", "--budget", "1,50"],
        "--command takes a JSON array": ["verify", "--workspace", ".", "--command", "pytest -q"],
        "--command": ["verify", "--workspace", ".", "--command", "[1]"],
        "--verification": ["feedback", "exec_1"],
        "--max-lines": ["watch", "--exec", "e", "--max-lines", "51"],
    }
    for named, (code, out, err) in zip(cases, cli.each(*cases.values()), strict=True):
        assert (code, out) == (1, "") and named in err, err
