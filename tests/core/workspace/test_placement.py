import asyncio

import pytest

from council_tui.core import Answer, Council, CouncilError, JobRequest
from tests.support.experts import (
    HANG,
    Gate,
    another_process,
    bash,
    hanging_pid,
    question_of,
    result_of,
    start,
)
from tests.support.repos import CALC, Repo
from tests.support.scripts import ASK, FIX, by_role, finish, in_order
from tests.support.settings import configure
from tests.support.threads import balanced


@pytest.mark.parametrize(
    ("strategy", "allowed", "in_git", "elsewhere"),
    [
        ("auto", False, "git-worktree", "none"),
        ("auto", True, "git-worktree", "bounded-workspace"),
        ("git-worktree", True, "git-worktree", "none"),
        ("bounded-in-place", False, "none", "none"),
        ("bounded-in-place", True, "bounded-workspace", "bounded-workspace"),
        ("read-only", True, "none", "none"),
    ],
)
async def test_writing_in_place_needs_both_settings(
    repo, home, roster, strategy, allowed, in_git, elsewhere
):
    configure(security={"workspaceStrategy": strategy, "allowInPlaceMutations": allowed})
    for folder, isolation in ((repo.path, in_git), (home, elsewhere)):
        council = Council(folder)
        assert (
            await council.routing.inspect()
        ).runtime_capabilities.workspace_isolation == isolation
        assert bool((await council.preview(balanced("Tidy"))).experts) == (isolation != "none")


async def test_work_in_place_is_told_from_earlier_edits_and_can_be_undone(council, server, repo):
    configure(security={"workspaceStrategy": "bounded-in-place", "allowInPlaceMutations": True})
    repo.write({"README.md": "Mine\n", "draft.txt": "Mine\n"})
    result = await result_of(council, server, FIX, finish(), check="grep 'a + b' calc.py")
    assert (result.status, result.files_changed) == ("success", ["calc.py"])
    assert not result.execution_metadata.isolated and "a + b" in repo.read("calc.py")
    assert "the user's own folder" in server.requests[0].system
    await council.changes.undo()
    assert [repo.read(name) for name in ("calc.py", "README.md", "draft.txt")] == [
        CALC,
        "Mine\n",
        "Mine\n",
    ]


async def test_writers_in_place_take_turns(council, server):
    configure(security={"workspaceStrategy": "bounded-in-place", "allowInPlaceMutations": True})
    first = await start(council, server, gate := Gate(finish()))
    await gate.reached()
    second = await start(council, server, FIX, finish())
    await asyncio.sleep(0.4)
    gate.open()
    assert [(await each).files_changed for each in (first, second)] == [[], ["calc.py"]]


async def test_a_crash_in_place_leaves_the_users_files_under_a_ref(council, server, repo):
    configure(security={"workspaceStrategy": "bounded-in-place", "allowInPlaceMutations": True})
    repo.write({"README.md": "Mine\n"})
    server.script = in_order(bash(f"echo Theirs > README.md; {HANG}"))
    async with another_process(repo, "await (await council.run(JobRequest(task='Tidy')))") as other:
        await hanging_pid()
        other.kill()
    (run,) = await council.runs.all()
    assert f"refs/council/{run.id}" in run.result.risks[0]
    assert repo.git("show", f"refs/council/{run.id}:README.md") == "Mine"


async def test_auto_falls_back_where_no_worktree_can_go(council, server, tmp_path):
    (tmp_path / "worktrees").write_text("A file, where a folder should be")
    configure(security={"allowInPlaceMutations": True})
    assert (await result_of(council, server, FIX, finish())).files_changed == ["calc.py"]


async def test_outside_git_a_job_goes_on_and_says_that_it_cannot_list_the_files(
    home, roster, server
):
    configure(security={"allowInPlaceMutations": True})
    (home / "calc.py").write_text(CALC)
    server.script = by_role(in_order(FIX, finish()))
    async with Council(home) as council:
        job = await (await council.run(JobRequest(task="Fix add")))
    worker, _ = job.executions
    assert job.status == "success" and "a + b" in (home / "calc.py").read_text()
    assert worker.files_changed is None and worker.execution_metadata.files_changed_error


async def test_an_allowed_root_admits_another_repository_by_its_real_path(
    council, server, tmp_path
):
    other = Repo.create(tmp_path / "code" / "other", {"calc.py": CALC})
    (tmp_path / "code" / "link").symlink_to(tmp_path / "home")
    (tmp_path / "code" / "loop").symlink_to("loop")
    barred = [await result_of(council, server, finish(), workspace=str(other.path))]
    configure(security={"allowedWorkspaceRoots": [str(tmp_path / "code")]})
    barred += [
        await result_of(council, server, finish(), workspace=at)
        for at in (None, "../code/link", "../code/loop", "x" * 5000)
    ]
    assert [each.execution_metadata.failure_type for each in barred] == ["permission_error"] * 5
    with pytest.raises(CouncilError, match="allowedWorkspaceRoots"):
        await council.run(JobRequest(task="Tidy"))
    handle = await start(council, server, ASK, FIX, finish(), workspace=str(other.path))
    await question_of(council, handle.id)
    assert [each.id for each in (await council.runs.status()).running] == [handle.id]
    await council.runs.respond(handle.id, Answer(kind="decision", choice="1"))
    assert (await handle).files_changed == ["calc.py"]
    assert (await council.cleanup(handle.id)).removed_count == 1
    with pytest.raises(CouncilError, match=f"belongs to {other.path}"):
        await council.changes.merge(handle.id)
    await Council(other.path).changes.merge(handle.id)
    assert "a + b" in other.read("calc.py")
