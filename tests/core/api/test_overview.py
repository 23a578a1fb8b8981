import asyncio
from dataclasses import replace

import pytest

from council_tui.core import Council, CouncilError, Evidence, JobRequest, NotFoundError
from council_tui.core.api.workspace_report import outcome_of
from council_tui.core.checks.checks import Checks
from tests.core.doctor.test_doctor import everything
from tests.support.bases import HeldCheck
from tests.support.experts import Gate
from tests.support.scripts import FIX, by_role, finish, in_order
from tests.support.settings import configure
from tests.support.waiting import until

NEEDS_IT = "test -e node_modules/a/index.js && echo '412 passed, 3 skipped in 1s'"


@pytest.fixture
def project(repo):
    files = {".gitignore": "node_modules\n*.so\n", "AGENTS.md": "@gone.md\n", "sub/a.py": ""}
    repo.commit("Rules", files)
    repo.write({"node_modules/a/index.js": "", "sub/fast.so": ""})
    return repo


async def findings(council):
    return {f.subject: f for f in (await council.doctor()).findings if f.area == "workspace"}


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"status": "passed"}, "the check passes"),
        ({"status": "passed", "tests_run": 1415, "skipped_count": 3}, "1,412 passed, 3 skipped"),
        ({"tests_run": 10, "failed_count": 1}, "a test fails: 1 failed, 9 passed"),
        ({"tests_run": 3, "failed_count": 1, "error_count": 2}, "tests fail: 1 failed, 2 errors"),
        ({"tests_run": 4, "exit_code": 2}, "the check fails with exit code 2, after 4 passed"),
    ],
)
def test_an_outcome_in_words(fields, said):
    assert outcome_of(Evidence(**{"status": "failed"} | fields)) == said


async def test_the_report_and_the_doctor_agree_and_write_nothing(council, project, tmp_path):
    await council.overview.confirm_check(NEEDS_IT)
    assert "--run-check" in (await findings(council))["base"].fix
    await council.overview.run_check()
    before = everything(tmp_path)
    report, found = await council.overview.report(), await findings(council)
    assert everything(tmp_path) == before
    assert (report.check.source, report.check.result.tests_run) == ("confirmed", 415)
    assert report.check.commit == project.git("rev-parse", "HEAD")
    assert [each.path for each in report.borrowed] == ["node_modules", "sub/fast.so"]
    assert [each.path for each in report.instructions] == ["AGENTS.md", "gone.md"]
    assert report.sandbox == await council.sandbox()
    assert found["base"].message.endswith("412 passed, 3 skipped")
    assert (found["instructions"].message, found["gone.md"].status) == ("AGENTS.md", "advice")
    assert "sub/fast.so" in found["borrowed"].message
    project.commit("More", {"more": ""})
    assert (await council.overview.base_check()).result is None


async def test_an_item_that_is_switched_off_is_missing_from_the_check(council, project):
    overview = council.overview
    await overview.confirm_check(NEEDS_IT)
    await overview.run_check()
    await overview.set_borrowing({"./node_modules/": False})
    assert (await overview.base_check()).result is None
    assert (await overview.run_check()).result.status == "failed"
    found = await findings(council)
    assert (found["base"].status, found["switched off"].message) == ("advice", "node_modules")
    assert "switched off the borrowing of node_modules" in found["base"].message
    await overview.set_borrowing({str(project.path / "node_modules"): True})
    assert (await overview.base_check()).result.status == "passed"


async def test_paths_as_people_give_them(project):
    project.write({"sub/caf\udce9.so": ""})
    overview = Council(project.path / "sub").overview
    for path, advice in [("node_modules/a", "as a whole"), ("node_moduls", "nearest: node_mod")]:
        with pytest.raises(NotFoundError, match=advice):
            await overview.set_borrowing({"fast.so": False, path: False})
    with pytest.raises(NotFoundError, match="worktreeinclude"):
        await overview.set_borrowing({"../..": True})
    with pytest.raises(CouncilError, match="both on and off"):
        await overview.set_borrowing({"fast.so": False, "sub/fast.so": True})
    assert all(each.on for each in overview.borrowed())
    await overview.set_borrowing(
        dict.fromkeys(["fast.so", "../node_modules", "caf\udce9.so"], False)
    )
    assert [each.on for each in overview.borrowed()] == [False] * 3


async def test_only_an_agreed_check_is_run(council, repo, home, unconfined):
    with pytest.raises(CouncilError, match="No check is set"):
        await council.overview.run_check()
    repo.commit("Make", {"Makefile": f"test:\n\ttouch {home}/ran\n"})
    with pytest.raises(CouncilError, match="Nobody has confirmed the proposed check, make test"):
        await council.overview.run_check()
    assert "--check 'make test'" in (await findings(council))["check"].fix
    assert not (home / "ran").exists()
    configure(security={"workspaceProvisioning": {"verifyCommand": ["true"]}})
    checked = await council.overview.run_check()
    assert (checked.source, checked.result.status) == ("settings", "passed")


async def test_tests_that_cannot_run_reach_the_doctor_and_a_plan(council):
    await council.overview.confirm_check("no-such-runner")
    assert (await council.build(JobRequest(task="Fix add"))).warnings == (
        await council.preview(JobRequest(task="Fix add"))
    ).warnings
    summary = (await council.overview.run_check()).result.summary
    base = (await findings(council))["base"]
    assert (base.status, base.message) == ("broken", summary) and "no-such-runner" in summary
    for check, is_warned in [(None, True), ("true", False)]:
        plan = await council.build(JobRequest(task="Fix add", check=check))
        assert any(summary in each for each in plan.warnings) == is_warned


async def test_a_job_takes_over_the_check_that_is_running(council, server, home, unconfined):
    held, gate = HeldCheck(home), Gate(finish())
    server.script = by_role(in_order(FIX, gate))
    await council.overview.confirm_check(held.command)
    waiting = asyncio.create_task(council.overview.run_check())
    await held.started()
    waiting.cancel()
    assert (await council.overview.base_check()).is_running
    handle = await council.run(JobRequest(task="Fix add"))
    await gate.reached()
    held.release()
    gate.open()
    seen = (await handle).executions[0].execution_metadata
    assert (seen.check_effect, len(held.starts)) == ("still-passing", 1)


@pytest.mark.parametrize("how", ["close", "stop", "command", "item"])
async def test_a_stopped_check_leaves_nothing(council, project, home, unconfined, tmp_path, how):
    held, overview = HeldCheck(home), council.overview
    await overview.confirm_check(held.command)
    waiting = asyncio.create_task(overview.run_check())
    await held.started()
    assert list(tmp_path.glob("worktrees/*/*"))
    await council.recover()
    assert len(project.git("worktree", "list").splitlines()) == 2
    await {
        "close": council.aclose,
        "stop": overview.stop_check,
        "command": lambda: overview.confirm_check("true"),
        "item": lambda: overview.set_borrowing({"node_modules": False}),
    }[how]()
    assert list(tmp_path.glob("worktrees/*/*")) == []
    assert len(project.git("worktree", "list").splitlines()) == 1
    await until(lambda: not held.is_alive)
    assert (await waiting).problem == "The check was stopped."
    assert (await overview.base_check()).result is None


async def test_a_check_that_does_not_end_says_so(council, monkeypatch):
    # The settings allow no limit under 30 s.
    usual = Checks.for_new_work
    monkeypatch.setattr(
        Checks, "for_new_work", lambda *given, **more: replace(usual(*given, **more), limit_ms=200)
    )
    await council.overview.confirm_check("sleep 60")
    assert "did not end within" in (await council.overview.run_check()).problem
    assert "timeoutMs" in (await council.overview.base_check()).problem


async def test_uncommitted_work_is_another_base(council, repo):
    repo.write({"draft.txt": ""})
    await council.overview.confirm_check("test -e draft.txt")
    assert (await council.overview.run_check()).result.status == "failed"
    assert (await council.overview.run_check(include_uncommitted=True)).result.status == "passed"


async def test_one_fault_hides_no_other_fact(council, project, home):
    await council.overview.confirm_check("true")
    await council.overview.set_borrowing({"node_modules": False})
    next(council.data_directory.rglob("borrowing.json")).write_text("[")
    report = await council.overview.report()
    assert "borrowing.json" in report.warnings[0] and report.instructions
    outside = await Council(home).overview.report()
    assert "not a git repository" in outside.check.problem and outside.warnings == []
