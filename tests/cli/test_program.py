import json
import re
from pathlib import Path

from council_tui import __version__
from tests.conftest import KEY
from tests.support.experts import change_by
from tests.support.scripts import FIX

REFERENCE = (Path(__file__).parents[2] / "docs" / "reference" / "cli.md").read_text()


def test_the_version_needs_no_configuration(cli, roster):
    roster.write_text("{")
    bare, as_json = (0, f"{__version__}\n", ""), (0, f'{{"version":"{__version__}"}}\n', "")
    ways = ["--version"], ["version", "--config", "absent.json"], ["--version", "--json"]
    assert cli.each(*ways) == [bare, bare, as_json]


def test_help_lists_the_commands_that_the_reference_does(cli):
    usage, (code, text, _), flag = cli.each(["help"], ["help", "delegate"], ["delegate", "-h"])
    listed = re.findall(r"^  ([a-z-]+) ", usage[1].partition("Commands:")[2], re.MULTILINE)
    assert set(listed) == set(re.findall(r"^\| `council ([a-z][a-z-]*)", REFERENCE, re.MULTILINE))
    assert code == 0 and text == flag[1]
    assert "architecture-oracle" in text and "--timeout-ms MS" in text


def test_listing_and_planning_call_no_model(cli, server, roster):
    roster.write_text(json.dumps(json.loads(roster.read_text()) | {"retrys": 1}))
    _, out, err = cli("models")
    large, small = json.loads(out)
    assert (large["provider"], small["id"], small["contextWindow"]) == ("claude", "small", 128_000)
    assert small["apiCost"] == {"inputPerMillion": 0.5, "outputPerMillion": 2}
    assert err.startswith("! ") and "retrys" in err
    assert re.search(
        r"open/small +standard +7 in 10\? +128,000 +\$1.25/M +ready", cli.shown("models")
    )

    task = "Fix", "add", "with", KEY
    plan = cli.reply("build", *task, "--cost-policy", "Economy", "--max-experts", " +1.0")
    assert set(plan) == {
        *("id", "task", "taskClass", "createdAt", "inventoryFingerprint"),
        *("costPolicy", "experts", "warnings"),
    }
    assert (plan["task"], plan["costPolicy"]) == ("Fix add with [redacted]", "economy")
    assert [(seat["role"], len(seat["alternatives"])) for seat in plan["experts"]] == [
        ("implementation-worker", 1)
    ]
    assert re.search(r"worker +claude/large +rated for using tools", cli.shown("build", "Fix add"))
    recorded = cli.reply("status")["plans"][0]
    assert recorded == {key: plan[key] for key in ("id", "taskClass", "createdAt")} | {
        "expertCount": 1
    }
    assert server.requests == []


async def test_each_view_of_the_status_has_its_own_fields(cli, council, server):
    change = await change_by(council, server, FIX)
    full, summary = (
        json.loads(out) for _, out, _ in cli.each(["status"], ["status", "--view", "SUMMARY"])
    )
    assert set(full) == {"plans", "executions", "telemetry"}
    assert set(full["executions"][0]) == {
        *("id", "role", "status", "model", "attempts", "attemptHistory", "taskCategory"),
        *("startedAt", "finishedAt", "timeoutMs", "title", "change"),
    }
    ended = {"id": change, "role": "implementation-worker", "status": "success"}
    ended |= {"model": "claude/large", "title": "Fix add", "change": "ready"}
    ended |= {"finishedAt": full["executions"][0]["finishedAt"]}
    assert summary == {"running": [], "recentCompleted": [ended], "providerSlots": []}
