import os
from pathlib import Path

import pytest

from council_tui.core import Answer, Council, CouncilError, JobRequest, VerifyRequest
from council_tui.core.workspace.sandbox import seatbelt
from council_tui.core.workspace.sandbox.bounds import Access, Bounds
from council_tui.demo.stand_in.turns import Turn, call
from tests.experts.driving import bash, change_by, question_of, result_of, start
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


@pytest.fixture
def broken(home, monkeypatch):
    """As on a machine that forbids user namespaces."""
    program = home / "bin" / "bwrap"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.usefixtures("broken")
class TestWhereItCannotWork:
    async def test_auto_goes_on_and_says_so(self, server, repo, roster):
        async with Council(repo.path) as council:
            plan = await council.preview(JobRequest(task="Fix add"))
            seen = (await council.routing.inspect()).runtime_capabilities
            result = await result_of(council, server, bash("touch new"), finish())
        assert (seen.sandbox.active, result.execution_metadata.sandboxed) == (False, False)
        assert "uid map: Permission denied" in seen.limitations[0] in plan.warnings
        assert result.files_changed == ["new"] and "sandbox" not in server.requests[0].system

    async def test_required_runs_no_command(self, server, repo, roster):
        configure(security={"sandbox": "Required"})
        async with Council(repo.path) as council:
            with pytest.raises(CouncilError, match='"required", but bwrap cannot start'):
                await council.run(JobRequest(task="Fix add"))
            reply = await council.verify(VerifyRequest(workspace=".", command=["touch", "x"]))
            reading = await result_of(council, server, finish(), role="scout")
        assert '"required"' in reply.message and not (repo.path / "x").exists()
        assert reading.status == "success"


def test_on_macos_a_path_is_a_parameter_and_the_innermost_rule_comes_last():
    odd = Path('/work/a") (allow default) ("')
    rules = {odd / ".git": Access.READ, odd: Access.WRITE, Path("/work"): Access.HIDDEN}
    _, profile, *parameters, _ = seatbelt.arguments(Bounds(rules, Path("/s"), Path(), False), odd)
    assert parameters[1::2] == ["P0=/work", f"P1={odd}", f"P2={odd}/.git", "P3=/s"]
    assert "/work" not in profile and "(remote ip)" not in profile
    assert [line.split()[0] for line in profile.splitlines()[-4:]] == ["(deny", *["(allow"] * 3]
    assert profile.count("(") == profile.count(")")
