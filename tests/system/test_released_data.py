"""What the released version stored opens whole. `released/README.md` says what that is."""

import json
import os
import re
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatch

import httpx
import pytest

from council_tui.core import Assignment, Council, FollowUp, JobRequest, ReviseRequest
from tests.support.command import KEY, Cli
from tests.support.routers import Judge, serving
from tests.support.scripts import Turn, billed, call, finish, in_order
from tests.support.settings import data_file, save
from tests.system.released_data import ROUTER_KEY, stored_files, unpack

BROKE, FIXED, VERIFIED = "exec_my9ft152_eee1a6", "exec_my9ft2vs_bde3b4", "exec_my9ft3l0_e4aebb"
DISCARDED, FIRST, SECOND = "exec_my9ft5jq_518926", "exec_my9ft7qf_bd80e5", "exec_my9ft98l_d1ea98"
LOSER, WINNER, ROUTED = "exec_my9ftb0z_cbc8ce", "exec_my9ftbfj_f923cc", "exec_my9ftcqt_ea565d"
ANSWERED, ABORTED, RESCUED = "exec_my9ftdu1_1b0317", "exec_my9ftfel_c626eb", "exec_my9fti2o_58a68b"
LANDED, UNSAVED = "exec_my9ftj3x_60b46d", "exec_my9ftjws_2803fe"
FIX_JOB, LADDER, KILLED_JOB = "job_my9ft2v4_b15aa5", "job_my9ftazi_59493f", "job_my9ftjwm_f182c2"
DEBATE, PLAN = "debate_my9ftghw_0383f83d9d17bf23", "council_my9ft094_2cf04c"

# Once recovered: the model, status, part of the summary, cost, and the change's fate.
RUNS = {
    BROKE: ("old/gone", "failed", "Insufficient balance", 0, None),
    FIXED: ("open/small", "success", "add() now adds.", 0.0021, "merged"),
    VERIFIED: ("open/small", "success", "It is right.", 0.0007, None),
    DISCARDED: ("open/small", "success", "Wrote discarded.txt.", 0.0014, "discarded"),
    FIRST: ("open/small", "success", "Wrote first.txt.", 0.0014, "ready"),
    SECOND: ("open/small", "success", "Wrote second.txt.", 0.0014, "ready"),
    LOSER: ("open/small", "partial", "I multiplied.", 0.0014, "ready"),
    WINNER: ("big/large", "success", "Wrote ladder.txt.", 0.009, "ready"),
    ROUTED: ("jev/auto", "success", "Wrote routed.txt.", 0.0053, "ready"),
    ANSWERED: ("open/small", "success", "Tabs it is.", 0.0014, None),
    ABORTED: ("open/small", "aborted", "Not needed", 0.0007, None),
    RESCUED: ("open/small", "failed", "died", 0.0014, "ready"),
    LANDED: ("open/small", "success", "Wrote landed.txt.", 0.0014, "merged"),
    UNSAVED: ("open/small", "failed", "died", 0.0007, "ready"),
}
# What that version reported, and what it had reserved for the request that was killed.
SPENT, UNSETTLED = 0.0524, 0.0175635
HOME = "data/workspaces/{{workspace}}"
STORED = stored_files()
OPENED = set()


def opens(*patterns):
    """Declares the stored files on which a test's assertions depend."""
    OPENED.update(patterns)
    return lambda test: test


@pytest.fixture
def age():
    return timedelta(seconds=1)


@pytest.fixture
def judge():
    with Judge() as judge:
        yield judge


@pytest.fixture
def repo(tmp_path, age, server, judge, monkeypatch):
    root = tmp_path.resolve()
    monkeypatch.setenv("COUNCIL_CONFIG", str(root / "roster.json"))
    monkeypatch.setenv("STAND_IN_KEY", KEY)
    monkeypatch.setenv("EXPERT_COUNCIL_DATA_DIR", str(root / "data"))
    # That version kept its worktrees in the temporary directory.
    monkeypatch.delenv("EXPERT_COUNCIL_WORKTREES")
    monkeypatch.setenv("TMPDIR", str(root / "tmp"))
    return unpack(root, age, models=server.url, classifier=judge.url)


@pytest.fixture
async def council(repo):
    async with Council(repo.path) as council:
        yield council


@pytest.fixture
def cli(repo):
    cli = Cli(repo.path)
    yield cli
    for process in cli.started:
        process.kill()
        process.communicate()


async def assert_lists_every_run(council):
    runs = await council.runs.all()
    assert [run.id for run in runs] == list(RUNS)
    for run in runs:
        model, status, summary, cost, fate = RUNS[run.id]
        assert (run.model, run.status, run.change and run.change.fate) == (model, status, fate)
        assert summary in council.runs.result(run.id).summary
        assert run.charge == pytest.approx(cost)
    return {run.id: run for run in runs}


def assert_keeps(stored, opened):
    """Today's record has every stored value. It may have more."""
    if isinstance(stored, dict):
        assert stored.keys() <= opened.keys()
        for key, value in stored.items():
            assert_keeps(value, opened[key])
    elif isinstance(stored, list):
        for each in zip(stored, opened, strict=True):
            assert_keeps(*each)
    else:
        assert stored == opened


def write_third(server):
    server.script = in_order(call("write", path="third.txt", content="third\n"), finish())


def test_every_stored_file_is_opened_by_a_test():
    # A lock, or an inbox with no mail, holds nothing.
    empty = re.compile(r"(\block|/\.locks/\w+|/turns/.*|/inbox/)$")
    assert not any(content for name, content in STORED.items() if empty.search(name))
    names = [name for name in STORED if not empty.search(name)]
    assert [name for name in names if not any(fnmatch(name, each) for each in OPENED)] == []
    assert [each for each in OPENED if not any(fnmatch(name, each) for name in names)] == []


@opens(f"{HOME}/runs/*/run.json", f"{HOME}/jobs/*/job.json")
async def test_runs_and_jobs_keep_every_field(council):
    paths = [
        *data_file("workspaces").glob("*/runs/*/run.json"),
        *data_file("workspaces").glob("*/jobs/*/job.json"),
    ]
    records = [json.loads(path.read_text()) for path in paths]
    assert {each["id"] for each in records} == {*RUNS, FIX_JOB, LADDER, KILLED_JOB}
    for stored in records:
        if stored["status"] != "running":
            find = council.runs.get if stored["id"] in RUNS else council.runs.job
            assert_keeps(stored, find(stored["id"]).to_data())


@opens(f"{HOME}/*/.open/*", f"{HOME}/merge-written.json", "project/.git/*", "tmp/*")
async def test_all_work_is_listed_and_what_was_killed_is_recovered(council, repo):
    recovery = await council.recover()
    assert [run.id for run in recovery.interrupted] == [UNSAVED]
    assert recovery.notes == [f"The merge of {LANDED} was interrupted, but it is complete."]
    assert b"+unsaved" in await council.changes.patch(KILLED_JOB)

    runs = await assert_lists_every_run(council)
    assert runs[LANDED].change.merge.commit == repo.git("rev-parse", "HEAD")
    assert [id for id, run in runs.items() if run.interrupted] == [RESCUED, UNSAVED]
    assert (runs[FIRST].followed_by, runs[SECOND].follows) == (SECOND, FIRST)
    jobs = [council.runs.job(id) for id in (FIX_JOB, LADDER, KILLED_JOB)]
    assert [(job.status, job.contest, job.execution_ids, job.change) for job in jobs] == [
        ("success", None, [FIXED, VERIFIED], FIXED),
        ("success", "ladder", [LOSER, WINNER], WINNER),
        ("failed", None, [UNSAVED], None),
    ]
    assert list(data_file("workspaces").glob("*/*/.open/*")) == []
    again = await council.recover()
    assert (again.interrupted, again.notes) == ([], [])


@opens("data/observability/*")
async def test_transcripts_replay(council, cli):
    for id in RUNS:
        lines = data_file(f"observability/{id}.jsonl").read_text().splitlines()
        events = council.runs.transcript(id).read()
        assert_keeps([json.loads(line) for line in lines], [each.to_data() for each in events])
    # A calibration leaves streams, but no runs.
    trial = min(path.stem for path in data_file("observability").iterdir())
    fixed, calibrated = cli.each(("watch", "--exec", FIXED), ("watch", "--exec", trial))
    for said in ("says: I will read it first.", "tool edit (calc.py)", "check passed"):
        assert said in fixed[1]
    assert "tool read (notes.txt)" in calibrated[1]


async def test_ready_changes_diff_and_merge(council, repo):
    await council.recover()
    written = {SECOND: ["first.txt", "second.txt"], LADDER: ["ladder.txt"], LOSER: ["calc.py"]}
    for id, paths in (written | {RESCUED: ["rescued.txt"], ROUTED: ["routed.txt"]}).items():
        assert [file.path for file in (await council.changes.diff(id)).files] == paths
    await council.changes.merge(SECOND)
    assert (repo.read("first.txt"), repo.read("second.txt")) == ("first\n", "second\n")
    assert repo.git("log", "-1", "--format=%s") == "Write first.txt"
    assert repo.git("status", "--porcelain") == ""


async def test_merges_undo_and_a_discarded_change_comes_back(council, repo):
    await council.recover()
    assert (await council.changes.undo()).execution_id == LANDED
    assert (await council.changes.undo(FIX_JOB)).files == ["calc.py"]
    assert "a - b" in repo.read("calc.py") and not (repo.path / "landed.txt").exists()
    assert (await council.changes.restore(DISCARDED)).change.fate == "ready"
    assert b"+discarded" in await council.changes.patch(DISCARDED)


async def test_a_follow_up_continues_the_work(council, server):
    write_third(server)
    result = await (await council.follow_up(SECOND, FollowUp(instructions="And a third")))
    assert (result.status, result.model) == ("success", "open/small")
    assert result.files_changed == ["first.txt", "second.txt", "third.txt"]
    assert result.execution_metadata.verification[0].status == "passed"
    assert all(said in server.requests[0].said[0] for said in ("Write first.txt", "Wrote second"))


@opens("data/spending/*.jsonl", "data/usage-ledger.json", "data/slots/exec_*")
async def test_usage_adds_up(council):
    now, minute = datetime.now(UTC), timedelta(minutes=1)
    if (now - minute).date() != (now + minute).date():
        pytest.skip("Midnight would split the day's spending in two.")
    report = await council.spending.report(1)
    today, total = report.today, report.total
    assert (today.spent_usd, total.cost_usd) == pytest.approx((SPENT + UNSETTLED,) * 2)
    assert (today.budget_usd, total.tokens, total.successes, total.merged) == (5, 46_402, 9, 1)
    costs = {each.name: each.cost_usd for each in report.by_model}
    assert (costs["big/large"], costs["judge/j"]) == pytest.approx((0.027, 0.0002))
    assert (costs["open/small"], costs["unknown"]) == pytest.approx((0.0252, UNSETTLED))
    limits = {each.provider: each for each in (await council.routing.inspect()).provider_limits}
    small = limits["open"]
    assert (small.used_today, small.used_week, limits["big"].used_today) == (37_400, 37_400, 13_200)
    # The killed job's slot is free.
    assert small.in_flight == 0


async def test_a_killed_request_is_listed_under_a_name(council):
    report = await council.spending.report(2)
    assert "" not in [each.name for each in (*report.by_model, *report.by_role)]


@opens("data/telemetry.jsonl", f"{HOME}/state.json")
async def test_history_and_plans_inform_routing(council, server):
    status = (await council.runs.status("full")).to_data()
    assert [(plan["id"], plan["expertCount"]) for plan in status["plans"]] == [(PLAN, 2)]
    records = {(each["model"], each["role"]): each for each in status["telemetry"]}
    worker = records["small", "implementation-worker"]
    # A merge and feedback were good, and a discard was bad.
    assert (worker["samples"], worker["verificationPassRate"]) == (6, pytest.approx(2 / 3, 0.01))
    # Without the plan, the strong model would now sit.
    save("model-assessment.json", {})
    planned = Assignment(role="verifier", task="Look", timeout_ms=600_000, council_id=PLAN)
    assert (await (await council.delegate(planned))).model == "open/small"


@opens("roster.json", "data/council-co*.json", "data/model-assessment.json")
@opens("data/route-policy.json")
async def test_settings_are_in_force(council, repo):
    roster = {entry.model.key: entry for entry in await council.roster()}
    assert set(roster) == {"open/small", "big/large", "old/gone", "jev/auto"}
    assert (roster["big/large"].cost_multiplier, roster["big/large"].ratings["coding"]) == (2, 9.5)
    assert roster["open/small"].calibration.tool_reliability == 10
    assert roster["old/gone"].marker.kind == "quota-exhausted"
    limits = roster["open/small"].limits
    assert (limits.max_concurrency, limits.daily_token_cap) == (2, 500_000)

    async def team(session, **fields):
        async with Council(repo.path, session_key=session) as council:
            return await council.preview(JobRequest(task="Implement a feature. " * 20, **fields))

    assert len((await team("default", cost_policy="balanced")).experts) == 3
    assert (await team("thrifty")).composition == "cheap"
    assert {seat.model for seat in (await team("client")).experts} == {"open/small"}


@opens("data/.route-policy-*.json")
async def test_the_last_good_policy_stands_in_for_a_broken_one(repo):
    save("route-policy.json", "{ broken")
    async with Council(repo.path, session_key="client") as council:
        assert (await council.routing.inspect()).to_data()["routePolicy"]["effective"] == {
            "allow": ["open"],
            "deny": ["banned"],
        }


@opens(f"{HOME}/check.json")
async def test_nothing_is_unreadable(council):
    await council.recover()
    report = await council.overview.report()
    assert (report.check.command, report.check.source) == ("sh check.sh", "confirmed")
    assert report.warnings == council.setup.roster_warnings() == []
    denied, marked = (await council.routing.inspect()).warnings
    assert "match no model: banned" in denied and "Insufficient balance" in marked
    findings = (await council.doctor()).findings
    faults = [each for each in findings if each.area != "sandbox" and each.status == "broken"]
    assert faults == []


@opens("data/debates/*.json")
async def test_a_debate_opens_and_goes_on(council, server):
    stored = json.loads(data_file(f"debates/{DEBATE}.json").read_text())
    [debate] = await council.panel.recent()
    assert_keeps(stored, debate.to_data())
    server.script = lambda request: Turn("I agree now.")
    debate = await council.panel.revise(ReviseRequest(debate_id=DEBATE))
    assert [each.text for each in debate.rounds[2].statements] == ["I agree now."] * 2
    for said in ("large speaks in round 2.", "return a + b"):
        assert said in json.dumps(server.requests[0].body)


@opens("data/jev-router.json", f"{HOME}/router.json", f"{HOME}/router/calls.jsonl")
async def test_the_router_keeps_its_settings_and_counts(council):
    status = await council.router.status()
    assert [slot.model for slot in status.slots] == ["big/large", "big/large", "open/small"]
    # The threshold is in the project's file, which counts only because it was accepted.
    assert (status.settings.threshold, status.warnings) == (0.6, [])
    usage = await council.router.usage(None)
    assert (usage.calls, usage.cost) == (2, pytest.approx(0.0002))


@opens("data/router/key", "data/router/states.jsonl")
def test_a_served_conversation_goes_on_where_it_was(cli, server, judge):
    server.script = billed(Turn("Renamed."), 10, 1)
    id, arguments = "call_b7a93341138f3d71d48ec373", {"path": "helper.txt", "content": "helper\n"}
    function = {"name": "write", "arguments": json.dumps(arguments)}
    messages = [
        {"role": "user", "content": "Rename the helper"},
        {"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": id, "content": "Successfully wrote helper.txt"},
    ]
    tools = [{"type": "function", "function": {"name": "write", "parameters": {"type": "object"}}}]
    reply = httpx.post(
        f"{serving(cli)[1]}/chat/completions",
        json={"model": "jev/auto", "messages": messages, "tools": tools},
        headers={"authorization": f"Bearer {ROUTER_KEY}"},
        timeout=40,
    )
    # It hands off on the strength of the stored classification.
    assert (reply.json()["model"], judge.asked) == ("open/small", [])


@opens("data/preferences.json")
def test_the_app_opens_on_the_old_work_in_the_saved_theme(cli):
    with cli.terminal() as terminal:
        terminal.wait_for("Write ladder.txt")
        assert min(bytes.fromhex(terminal.screen.buffer[25][125].bg)) > 200


@opens("data/hosts/claude/plugins/council/.mcp.json")
async def test_the_installed_host_still_starts_the_server(repo):
    from mcp import Client, StdioServerParameters

    entry = json.loads(data_file("hosts/claude/plugins/council/.mcp.json").read_text())
    start = StdioServerParameters(
        **entry["mcpServers"]["council"], env={**os.environ}, cwd=repo.path
    )
    async with Client(start) as client:
        reply = await client.call_tool("expert_result", {"executionId": WINNER})
    assert json.loads(reply.content[0].text)["result"]["summary"] == "Wrote ladder.txt."


# Council does not read these again: they are for a person, a host or an owner that has ended.
# A baseline is only a cache, which a version may pass over.
KEPT = ["data/crash-*.txt", "data/rescued-patches/*", "data/hosts/*", f"{HOME}/baselines/*"]
KEPT += [f"{HOME}/router/diagnostics.jsonl", f"{HOME}/runs/*/inbox/?*"]


@opens(*KEPT)
@pytest.mark.parametrize("age", [timedelta(days=400)])
async def test_a_year_later_the_limits_have_lapsed_and_nothing_is_lost(council, repo, server):
    root = repo.path.parent
    patterns = [each.replace("{{workspace}}", "*") for each in KEPT]
    files = [path for path in root.glob("data/**/*") if path.is_file()]
    kept = [path for path in files if any(fnmatch(path, f"*/{each}") for each in patterns)]
    # Saved results of the check are the one kind that is removed with age.
    kept = [path for path in kept if path.parent.name != "baselines"]
    before = [path.read_bytes() for path in kept]

    await council.recover()
    await assert_lists_every_run(council)
    assert [entry.marker for entry in await council.roster()] == [None] * 4
    assert (await council.spending.today()).spent_usd == 0
    # A new worktree has the old ones removed, by retention.
    write_third(server)
    result = await (await council.follow_up(UNSAVED, FollowUp(instructions="Carry on")))
    assert result.files_changed == ["third.txt", "unsaved.txt"]
    assert list(root.glob("tmp/*/project-*")) == []
    assert (await council.changes.merge(LADDER)).files == ["ladder.txt"]

    assert len(kept) == 11 and [path.read_bytes() for path in kept] == before
    repo.git("apply", *data_file("rescued-patches").glob(f"{RESCUED}-after-check.patch"))
    assert repo.read("doubt.txt") == "doubt\n"
