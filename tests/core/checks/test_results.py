"""A result counts only for the files, the command and the settings that gave it."""

import asyncio
import json
import os

import pytest

from council_tui.core import Council, FollowUp, JobRequest
from council_tui.core.changes.ranking import ranked
from council_tui.demo.stand_in.turns import call
from tests.support.app import LARGE, using
from tests.support.change_states import refusal
from tests.support.contests import WRONG, arrange
from tests.support.experts import change_by, start
from tests.support.scripts import FIX, finish, in_order
from tests.support.settings import configure


def set_verify_command(line):
    configure(security={"workspaceProvisioning": {"verifyCommand": ["sh", "-c", line]}})


@pytest.fixture(params=["settings", "confirmed"])
def set_check(request, council):
    return set_verify_command if request.param == "settings" else council.setup.confirm_check


async def test_a_merge_does_not_accept_the_pass_of_another_command(
    council, server, repo, set_check
):
    set_check("true")
    id = await change_by(council, server, FIX)
    assert (await council.changes.rehearse(id)).check.status == "passed"

    set_check("echo stricter; false")

    await refusal(repo, council.changes.merge(id), "check", "stricter")
    change = (await council.changes.sync(id)).change
    assert (change.current_check, change.effect) == (None, None)
    set_check("true")
    assert (await council.changes.sync(id)).change.effect == "still-passing"


async def test_a_check_that_was_given_stays(council, server, set_check):
    id = await change_by(council, server, FIX, check="true")
    set_check("false")
    assert (await council.changes.sync(id)).change.current_check.status == "passed"
    assert (await council.changes.merge(id)).status == "merged"


async def test_a_check_that_is_set_later_flags_and_checks_a_waiting_change(
    council, server, repo, set_check
):
    repo.commit("A script", {"ci.sh": "true\n"})
    id = await change_by(council, server, call("write", path="ci.sh", content="echo no; false\n"))
    assert council.runs.get(id).change.flags == []
    set_check("sh ci.sh")
    rehearsal = await council.changes.rehearse(id)
    assert rehearsal.check.status == "failed"
    assert rehearsal.cautions == ["It changes how tests run: ci.sh."]


async def test_a_pass_does_not_outlive_what_the_check_was_allowed(
    repo, roster, server, monkeypatch
):
    monkeypatch.setenv("SHOP_MODE", "test")
    configure(security={"passEnv": ["SHOP_MODE"]})
    async with Council(repo.path) as council:
        id = await change_by(council, server, FIX, check='test -n "$SHOP_MODE"')
        assert (await council.changes.rehearse(id)).check.status == "passed"
        configure(security={"passEnv": []})
        assert (await council.changes.sync(id)).change.current_check is None
        await refusal(repo, council.changes.merge(id), "check")


async def test_a_pass_does_not_outlive_a_borrowed_file(council, server, repo):
    repo.commit("Lists", {".gitignore": ".env\n", ".worktreeinclude": ".env\n"})
    repo.write({".env": "A=1\n"})
    id = await change_by(council, server, FIX, check="test -s .env")
    repo.write({".env": ""})
    await refusal(repo, council.changes.merge(id), "check")


@pytest.mark.usefixtures("unconfined")
async def test_a_merge_reuses_a_pass_from_any_process_but_never_a_failure(
    council, server, repo, home
):
    check = 'echo ran >> "$HOME/runs"; test -e "$HOME/database"'
    id = await change_by(council, server, FIX, check=check)
    (home / "database").touch()
    assert (await council.changes.rehearse(id)).check.status == "passed"
    async with Council(repo.path) as another:
        assert (await another.changes.merge(id)).status == "merged"
    assert (home / "runs").read_text() == "ran\n" * 3, "the base, the change and the rehearsal"


async def test_a_follow_up_is_not_told_the_failure_of_another_command(council, server):
    set_verify_command("echo old-$((1 + 1)); false")
    ids = [await change_by(council, server, FIX) for _ in range(2)]
    server.script = in_order(finish())
    await (await council.follow_up(ids[0], FollowUp(instructions="Go on")))
    assert "old-2" in server.requests[-1].said[-1]
    set_verify_command("true")
    await (await council.follow_up(ids[1], FollowUp(instructions="Go on")))
    assert "old-2" not in str(server.requests[-1].body)


async def test_rivals_are_outdated_together_and_the_best_stays_the_best(
    council, repo, roster, server
):
    arrange(repo, roster, server, tiny=WRONG, small=FIX, large=FIX)
    council.setup.confirm_check("sh tests/test_add.sh")
    job = await (await council.run(JobRequest(task="Fix add", race=3)))
    council.setup.confirm_check("true")

    await council.changes.merge(job.id)
    await council.changes.undo()

    assert council.runs.job(job.id).change == job.change
    await council.changes.refresh_checks(await council.runs.all())
    assert {each.check for each in ranked(await council.runs.all())} == {"not-run", "failed"}


async def test_the_app_shows_that_the_check_has_changed(council, server, repo):
    set_verify_command("true")
    await change_by(council, server, FIX)
    set_verify_command("false")
    async with Council(repo.path, host="app") as app, using(app, LARGE) as user:
        await user.see("unchecked")
        await user.review()
        await user.see("The check has changed since it ran")


@pytest.mark.parametrize(("now", "is_current"), [("true", True), ("false", False)])
async def test_a_record_that_names_only_its_command_is_judged_by_that(
    council, server, now, is_current
):
    set_verify_command("true")
    id = await change_by(council, server, FIX)
    [path] = council.data_directory.rglob(f"{id}/run.json")
    record = json.loads(path.read_text())
    for key in ("checkId", "checkedWith"):
        record["change"].pop(key, None)
    path.write_text(json.dumps(record))
    set_verify_command(now)
    assert bool((await council.changes.sync(id)).change.current_check) == is_current


@pytest.mark.usefixtures("unconfined")
async def test_each_tree_is_checked_once(council, server, repo, home):
    check = "grep -c 'a - b' calc.py >> \"$HOME/runs\"; true"
    await asyncio.gather(
        *[await start(council, server, FIX, finish(), check=check) for _ in range(2)]
    )
    assert sorted((home / "runs").read_text().split()) == ["0", "1"]
    repo.commit("Later", {"other": ""})
    await change_by(council, server, FIX, check=check)
    assert (home / "runs").read_text().split()[2:] == ["1", "0"]


async def test_mending_an_included_file_does_not_make_the_next_change_a_fix(
    council, server, repo, home
):
    repo.commit("Lists", {".gitignore": ".env\n", ".worktreeinclude": ".env\n"})
    (repo.path / ".env").symlink_to("../home/settings")
    effects = []
    for text in ("", "A=1"):
        (home / "settings").write_text(text)
        id = await change_by(council, server, FIX, check="test -s .env")
        effects.append(council.runs.get(id).change.effect)
    assert effects == ["already-failing", "still-passing"]


async def test_a_setting_that_cannot_change_a_result_leaves_it_current(council, server):
    id = await change_by(council, server, FIX, check="false")
    configure(security={"workspaceProvisioning": {"maxConcurrent": 3, "removalTimeoutMs": 60_000}})
    assert (await council.changes.sync(id)).change.current_check.status == "failed"


async def test_old_results_are_forgotten_when_a_writer_starts(council, server):
    await change_by(council, server, FIX, check="true")
    old, recent = council.data_directory.rglob("baselines/*.json")
    os.utime(old, (0, 0))
    await change_by(council, server, FIX)
    assert list(council.data_directory.rglob("baselines/*.json")) == [recent]
