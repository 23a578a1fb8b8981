"""`run --dry-run`, what a job says of its cost, and `calibrate --history`."""

import re

from tests.support.contests import CHECK, arrange
from tests.support.past_fixes import attempts, make_history
from tests.support.proof import CHECK as UNITTEST
from tests.support.scripts import FIX
from tests.support.settings import data_file

TASK = "Fix the sign in add"


def prose(text):
    return re.sub(r"\s+", " ", text)


def test_a_dry_run_gives_the_plan_and_calls_no_model(cli, server):
    plan = cli.reply("run", TASK, "--check", CHECK, "--dry-run")
    assert plan["strategy"] == "ladder"
    assert [(each["role"], each["model"]) for each in plan["experts"]] == [
        ("implementation-worker", "open/small"),
        ("implementation-worker", "claude/large"),
        ("tester", "open/small"),
    ]
    assert plan["experts"][0]["reason"].startswith("tries first: solves about 7 in 10")
    assert list(plan["estimate"]) == ["usd", "strongestUsd"]
    assert 0 < plan["estimate"]["usd"] < plan["estimate"]["strongestUsd"]
    shown = cli.shown("run", TASK, "--dry-run", "--race", "2", "--cost-policy", "balanced")
    assert re.search(r"Estimate: about \$[\d.]+, against about \$[\d.]+ for claude/large", shown)
    assert "rated for using tools and coding" in shown and "toolReliability" not in shown
    assert "needs a check" in cli.error("run", TASK, "--ladder", "2", "--dry-run")
    assert server.requests == [] and not list(data_file("workspaces").glob("*/jobs/*"))


def test_a_job_and_the_usage_report_set_the_cost_beside_the_strongest(cli, repo, roster, server):
    arrange(repo, roster, server, small=FIX, large=FIX)
    said = prose(cli.shown("run", TASK, "--check", CHECK))
    assert re.search(r"Spent \$\S+, against an estimated \$\S+ for claude/large alone", said)
    said = prose(cli.shown("usage"))
    assert "for the strongest model alone. 0 of 1 past estimate came within" in said


def test_calibrating_on_history_asks_first_and_ends_with_a_table_and_a_plot(
    cli, repo, server, confined
):
    make_history(repo)
    server.script, words = attempts, ("calibrate", "--history", "1", "--check", UNITTEST)
    asked, *refused = cli.each(words, ("calibrate", "--history", "0"), ("calibrate",))
    assert asked[0] == 1 and "That should cost about $" in asked[2] and "--yes" in asked[2]
    assert "--history:" in refused[0][2] and "Give one KEY" in refused[1][2]
    assert server.requests == []
    shown = cli.shown(*words, "--yes")
    assert "✓ claude/large solved" in shown and "✗ open/small did not solve" in shown
    assert re.search(r"A claude/large +1 of 1 +21% to 100%", shown)
    assert re.search(r"100% ┤ +A\n", shown) and re.search(r" 0% ┤ +B\n", shown)
    assert "the lead of claude/large over open/small may be luck" in prose(shown)
    assert cli.reply(*words)["models"][0]["solved"] == 1 and len(server.requests) == 2
