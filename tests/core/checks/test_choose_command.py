"""Every way of starting, continuing or showing work agrees on which command is the check."""

import pytest

from council_tui.core import Council, CouncilError, FollowUp, JobRequest, MergeRequest
from council_tui.demo.stand_in.turns import call
from tests.support.app import LARGE, using
from tests.support.contests import arrange
from tests.support.experts import change_by, result_of
from tests.support.scripts import FIX, by_role, finish, in_order
from tests.support.settings import configure


def set_verify_command(*argv):
    configure(security={"workspaceProvisioning": {"verifyCommand": argv} if argv else {}})


def command_of(result):
    return result.execution_metadata.verification[0].command


@pytest.mark.parametrize("source", ["given", "settings", "confirmed"])
async def test_a_ladder_that_guts_the_checks_script_is_flagged(
    council, repo, roster, server, source
):
    repo.commit("A script", {"ci.sh": "grep 'a + b' calc.py\n"})
    gut = call("write", path="ci.sh", content="exit 0\n")
    arrange(repo, roster, server, small=gut, large=gut)
    if source == "settings":
        set_verify_command("sh", "ci.sh")
    if source == "confirmed":
        council.setup.confirm_check("sh ci.sh")
    given = "sh ci.sh" if source == "given" else None
    result = await (await council.run(JobRequest(task="Fix add", ladder=2, check=given)))
    assert result.status == "partial"
    assert [[flag.path for flag in each.flags] for each in result.candidates] == [["ci.sh"]] * 2


@pytest.mark.parametrize(
    ("given", "earlier", "later", "expected"),
    [
        (None, None, "echo later", "echo later"),
        (None, "echo earlier", "echo later", "echo later"),
        (None, "echo earlier", "", "echo earlier"),
        ("echo given", "echo earlier", "echo later", "echo given"),
    ],
)
async def test_a_follow_up_takes_the_check_that_is_confirmed_now(
    council, server, given, earlier, later, expected
):
    if earlier:
        council.setup.confirm_check(earlier)
    id = await change_by(council, server, FIX, check=given)
    council.setup.confirm_check(later)
    server.script = in_order(finish())
    handle = await council.follow_up(id, FollowUp(instructions="Go on"))
    assert command_of(await handle) == council.runs.get(handle.id).check == expected


async def test_the_setting_outranks_a_confirmed_check_everywhere(council, server):
    council.setup.confirm_check("echo confirmed")
    set_verify_command("echo", "setting")
    choice = council.setup.check()
    assert (choice.command, choice.is_in_settings) == ("echo confirmed", True)
    report = await council.overview.report()
    assert (report.check.source, report.check.command) == ("settings", "echo setting")
    assert "the confirmed check is not used" in report.warnings[0]
    assert (await council.overview.run_check()).result.output_tail == "setting"
    assert command_of(await result_of(council, server, finish())) == "echo setting"
    assert command_of(await result_of(council, server, finish(), check="true")) == "true"


async def test_a_damaged_record_of_confirmed_checks_stops_only_the_check(council, server):
    council.setup.confirm_check("true")
    id = await change_by(council, server, FIX)
    next(council.data_directory.rglob("check.json")).write_text("{")
    assert b"a + b" in await council.changes.patch(id)
    with pytest.raises(CouncilError, match=r"check\.json"):
        await council.changes.merge(id)
    assert (await council.changes.merge(id, MergeRequest(skip_check=True))).status == "merged"


async def run_in_the_app(repo, server):
    server.script = by_role(in_order(FIX, finish()))
    async with Council(repo.path, host="app") as app, using(app, LARGE) as user:
        await user.press("n", *"Tidy")
        await user.see("tiny task")
        await user.press("enter")
        await user.see("unproven")
        return next(run for run in await app.runs.all() if run.change)


async def test_the_app_runs_the_setting_and_keeps_the_confirmed_check(council, repo, server):
    council.setup.confirm_check("echo confirmed")
    set_verify_command("echo", "setting")
    assert command_of((await run_in_the_app(repo, server)).result) == "echo setting"
    set_verify_command()
    assert council.setup.check().command == "echo confirmed"


async def test_a_job_from_the_app_keeps_its_check_when_the_next_task_has_another(
    council, repo, server
):
    council.setup.confirm_check("echo earlier")
    run = await run_in_the_app(repo, server)
    council.setup.confirm_check("false")
    assert (await council.changes.sync(run.id)).change.current_check.status == "passed"
    follow_up = await council.follow_up(run.id, FollowUp(instructions="Go on"))
    assert command_of(await follow_up) == "echo earlier"


@pytest.mark.parametrize("status", ["failed", "passed"])
async def test_confirming_another_command_clears_no_failure_and_no_flag(
    council, repo, server, status
):
    repo.commit("A script", {"ci.sh": "exit 1\n"})
    council.setup.confirm_check("sh ci.sh")
    edit = call("write", path="ci.sh", content="exit 0\n") if status == "passed" else FIX
    id = await change_by(council, server, edit)
    council.setup.confirm_check("true")
    check = (await council.changes.rehearse(id)).check
    assert (check.command, check.status) == ("sh ci.sh", status)
    assert bool((await council.changes.sync(id)).change.flags) == (status == "passed")


async def test_a_check_that_is_typed_in_the_app_outranks_the_setting(council, repo):
    set_verify_command("false")
    async with Council(repo.path, host="app") as app, using(app, LARGE) as user:
        await user.press("n", "tab", *"true", "ctrl+g")
        await user.see("the check passes")


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"package.json": '{"scripts": {"test": "jest"}}', "yarn.lock": ""}, "yarn run test"),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, ""),
        ({"package.json": "{", "Cargo.toml": ""}, "cargo test"),
        ({"go.mod": "", "Makefile": "test:\n"}, "go test ./..."),
        ({"tests/test_a.py": ""}, "python3 -m pytest -q"),
        ({"Makefile": "test := 1\r\ncheck: all\r\n"}, "make check"),
    ],
)
def test_a_test_command_is_proposed_from_the_projects_files(repo, files, command):
    repo.write(files)
    assert Council(repo.path).setup.check().command == command
