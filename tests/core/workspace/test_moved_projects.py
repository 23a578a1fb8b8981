import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from council_tui.core import Council, FollowUp, VerifyRequest
from council_tui.core.workspace import worktrees
from tests.support.change_states import worktree_count
from tests.support.command import Cli
from tests.support.experts import bash, change_by
from tests.support.repos import Repo
from tests.support.scripts import FIX, finish, in_order


@pytest.fixture
async def id(repo, roster, server):
    async with Council(repo.path) as council:
        return await change_by(council, server, FIX)


def as_released(repo, tmp_path):
    """Without what tells one repository from another."""
    (repo.path / ".git/council-id").unlink()
    for record in tmp_path.glob("data/workspaces/*/repository.json"):
        record.unlink()


async def ids_in(folder):
    async with Council(folder) as council:
        return [run.id for run in await council.runs.all()]


@pytest.mark.parametrize("is_old", [False, True])
async def test_runs_changes_and_worktrees_follow_the_folder(id, repo, server, tmp_path, is_old):
    if is_old:
        as_released(repo, tmp_path)
        repo.git("pack-refs", "--all")
    moved = Repo(repo.path.rename(tmp_path / "renamed"))
    assert id in Cli(moved.path)("status", "--json")[1]
    async with Council(moved.path) as council:
        run = council.runs.get(id)
        assert run.repository == str(moved.path)
        assert Repo(run.worktree).git("status", "--porcelain") == " M calc.py"
        Path(run.worktree, "mine.txt").write_text("By hand\n")
        verified = await council.verify(VerifyRequest(execution_id=id, command=["git", "status"]))
        assert verified.exit_code == 0
        server.script = in_order(bash("echo x > more"), finish())
        await (handle := await council.follow_up(id, FollowUp(instructions="Go on")))
        assert (await council.changes.merge(handle.id)).files == ["calc.py", "mine.txt", "more"]
    assert worktree_count(moved) == 1
    moved.path.rename(repo.path)
    async with Council(repo.path) as council:
        assert (await council.changes.undo()).execution_id == handle.id
    assert sum(each.is_dir() for each in tmp_path.glob("data/workspaces/*")) == 1


async def test_the_doctor_proposes_no_other_check_after_a_move(id, repo, tmp_path):
    async with Council(repo.path) as council:
        await council.overview.confirm_check("make mine")
    cli = Cli(repo.path.rename(tmp_path / "renamed"))
    assert f"yet to follow it from {repo.path}" in cli("doctor", "--json")[1]
    assert "make mine" in cli("workspace", "--json")[1]
    assert "make mine" in cli("doctor", "--json")[1]


async def test_a_worktrees_submodules_follow_too(repo, roster, server, tmp_path):
    inner = Repo.create(tmp_path / "inner", {"lib.py": "x\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", str(inner.path))
    repo.commit("Submodule")
    async with Council(repo.path) as council:
        id = await change_by(council, server, FIX)
    async with Council(repo.path.rename(tmp_path / "renamed")) as council:
        run = await council.changes.sync(id)
    assert run.change.incomplete is None
    assert Repo(Path(run.worktree, "inner")).git("show", "HEAD:lib.py") == "x"


@pytest.mark.parametrize("is_old", [False, True])
async def test_a_copy_or_a_clone_takes_nothing(id, repo, server, tmp_path, monkeypatch, is_old):
    if is_old:
        as_released(repo, tmp_path)
    copy = shutil.copytree(repo.path, tmp_path / "copy" / repo.path.name)
    repo.git("clone", "--quiet", ".", str(tmp_path / "clone"))
    assert await ids_in(copy) == await ids_in(tmp_path / "clone") == []
    # A year on, when retention would remove the original's worktree if it took it for its own.
    later = SimpleNamespace(time_ns=lambda: time.time_ns() + 365 * 86_400 * 10**9)
    monkeypatch.setattr(worktrees, "time", later)
    async with Council(copy) as council:
        own = await change_by(council, server, FIX)
    async with Council(repo.path) as council:
        assert Path(council.runs.get(id).worktree, "calc.py").exists()
    assert await ids_in(copy.rename(tmp_path / "moved-copy")) == [own]
    assert await ids_in(repo.path) == [id]


async def test_a_copy_takes_nothing_while_the_original_is_elsewhere(id, repo, tmp_path):
    copy = shutil.copytree(repo.path, tmp_path / "copy")
    moved = repo.path.rename(tmp_path / "moved")
    assert (await ids_in(copy), await ids_in(moved)) == ([], [id])


async def test_old_records_stay_though_their_refs_were_deleted(id, repo, tmp_path):
    as_released(repo, tmp_path)
    repo.git("update-ref", "-d", f"refs/council/{id}")
    assert await ids_in(repo.path) == [id]


@pytest.mark.parametrize(
    ("kind", "is_old"),
    [("new", False), ("clone", False), ("plain folder", False), ("new", True), ("clone", True)],
)
async def test_what_takes_its_old_path_inherits_nothing(id, repo, tmp_path, kind, is_old):
    if is_old:
        as_released(repo, tmp_path)
    moved = Repo(repo.path.rename(tmp_path / "moved"))
    repo.path.mkdir()
    if kind == "new":
        Repo.create(repo.path, {"other": "x"})
    elif kind == "clone":
        moved.git("clone", "--quiet", ".", str(repo.path))
    assert (await ids_in(repo.path), await ids_in(moved.path)) == ([], [id])
    async with Council(moved.path) as council:
        assert (await council.changes.merge(id)).files == ["calc.py"]


async def test_a_backup_restored_to_its_place_has_its_runs(id, repo, tmp_path):
    backup = shutil.copytree(repo.path, tmp_path / "backup")
    shutil.rmtree(repo.path)
    assert await ids_in(backup.rename(repo.path)) == [id]
    assert await ids_in(repo.path.rename(tmp_path / "moved")) == [id]


async def test_runs_from_before_and_after_an_old_move_come_together(id, repo, server, tmp_path):
    as_released(repo, tmp_path)
    [home] = tmp_path.glob("data/workspaces/*")
    aside, moved = home.rename(tmp_path / "aside"), Repo(repo.path.rename(tmp_path / "moved"))
    async with Council(moved.path) as council:
        later = await change_by(council, server, FIX)
    as_released(moved, tmp_path)
    aside.rename(home)
    assert sorted(await ids_in(moved.path)) == [id, later]
