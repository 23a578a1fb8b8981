from pathlib import Path

import pytest

from council_tui.core import Answer
from council_tui.core.workspace.sandbox import seatbelt
from council_tui.core.workspace.sandbox.policy import Access, SandboxPolicy
from council_tui.demo.stand_in.turns import Turn, call
from tests.support.experts import bash, change_by, question_of, result_of, start
from tests.support.scripts import FIX, finish
from tests.support.settings import configure


def reach(server):
    return f"exec 3<>/dev/tcp/127.0.0.1/{server.url.rpartition(':')[2]}"


async def granted(council, server, tool, scope, *calls, **fields):
    asking = call("request_tool", tool=tool, reason="Needed")
    handle = await start(council, server, asking, Turn("", list(calls)), finish(), **fields)
    await question_of(council, handle.id)
    await council.runs.respond(handle.id, Answer(kind="tool_approval", scope=scope))
    return await handle, server.requests[-1].results[1:]


@pytest.mark.usefixtures("confined")
@pytest.mark.parametrize(
    ("scope", "reached"),
    [("reject", [False] * 3), ("once", [True, False, False]), ("persistent", [True] * 3)],
)
async def test_the_network_takes_a_grant_and_the_check_shares_a_lasting_one(
    council, server, scope, reached
):
    calls = FIX, bash(reach(server)), bash(reach(server))
    result, said = await granted(council, server, "network", scope, *calls, check=reach(server))
    [check] = result.execution_metadata.verification
    assert [*("exit code 0" in each for each in said[1:3]), check.status == "passed"] == reached
    assert ('"network" grant' in check.summary) != reached[2]


@pytest.mark.usefixtures("confined")
async def test_a_standing_grant_serves_the_check_of_a_merge_and_no_reader(council, server, repo):
    configure(security={"toolGrants": {"implementation-worker": ["Network"], "scout": ["network"]}})
    id = await change_by(council, server, FIX, check=reach(server))
    repo.commit("Later", {"later": ""})
    assert (await council.changes.rehearse(id)).check.status == "passed"
    await result_of(council, server, call("request_tool", tool="network"), finish(), role="scout")
    assert "can never have network" in server.requests[-1].results[0]


@pytest.mark.parametrize(("scope", "opened"), [("once", 1), ("persistent", 2), ("reject", 0)])
async def test_secret_files_take_a_grant_that_other_files_do_not_use_up(
    council, server, repo, scope, opened
):
    repo.commit("Ignore", {".gitignore": ".env\n", ".env": "PORT=1"})
    reads = [call("read", path=name) for name in ("calc.py", ".env", ".env")]
    _, said = await granted(council, server, "secret_files", scope, *reads, role="scout")
    assert said[1:3].count("1\tPORT=1") == opened
    assert all('request_tool for "secret_files"' in each for each in said[1 + opened : 3])


def test_on_macos_all_is_denied_but_paths_that_are_parameters_with_the_innermost_last():
    odd = Path('/work/a") (allow default) ("')
    rules = {odd / ".git": Access.READ, odd: Access.WRITE, odd / "data": Access.HIDDEN}
    _, profile, *parameters, _ = seatbelt.arguments(
        SandboxPolicy(rules, Path("/s"), Path(), False), odd
    )
    assert parameters[1::2] == [f"P0={odd}", f"P1={odd}/.git", f"P2={odd}/data", "P3=/s"]
    assert profile.splitlines()[1] == "(deny default)" and "allow default" not in profile
    assert "/work" not in profile and "(remote ip" not in profile
    assert [line.split()[0] for line in profile.splitlines()[-3:]] == ["(allow", "(deny", "(allow"]
    assert profile.count("(") == profile.count(")")
