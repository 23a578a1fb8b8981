"""A killed process or a full disk, and what the next command makes of it."""

import json
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from council_tui.core import Council, CouncilError, FollowUp
from council_tui.demo.stand_in.turns import call
from tests.support.change_states import state_of, worktree_count
from tests.support.contests import CHECK, UGLY, arrange
from tests.support.experts import (
    HANG,
    WORKER,
    Gate,
    bash,
    change_by,
    hanging_pid,
    processes_named,
    start,
)
from tests.support.scripts import FIX, finish, in_order
from tests.support.settings import set_policy
from tests.support.waiting import until

DELEGATE = ("delegate", WORKER, "Fix add", "--timeout-ms", "60000", "--model", "claude/large")


async def test_the_next_command_saves_the_work_frees_the_slot_and_offers_to_go_on(
    cli, council, server, repo
):
    set_policy(providers={"claude": {"maxConcurrency": 1}})
    server.script = in_order(FIX, bash(HANG))
    running = cli.start(*DELEGATE)
    await hanging_pid()
    running.kill()
    running.wait()
    await until(lambda: not processes_named(f"{Path.home()}/hanging"), pause=0.1)

    _, out, err = cli("status", "--json", "--view", "summary")
    report = json.loads(out)
    [ended], [slots] = report["recentCompleted"], report["providerSlots"]
    id = ended["id"]
    assert (ended["status"], ended["interrupted"], slots["inFlight"]) == ("failed", True, 0)
    assert err == (
        "! “Fix add” was interrupted. The worker's work on 1 file is saved.\n"
        f"  council diff {id}\n  council follow-up {id} 'Carry on'\n"
    )
    assert "a + b" in repo.git("show", f"refs/council/{id}:calc.py")
    assert council.runs.result(id).files_changed == ["calc.py"]
    assert (await council.recover()).interrupted == []

    server.script = in_order(finish())
    result = await (await council.follow_up(id, FollowUp(instructions="Carry on")))
    assert (result.status, result.files_changed) == ("success", ["calc.py"])


async def test_what_a_killed_check_left_is_not_the_experts_work(cli, council, server, repo):
    server.script = in_order(FIX, bash("echo torn > .council-draft-0"), finish())
    check = f"grep -q 'a + b' calc.py || exit; echo log | tee report.xml README.md; {HANG}"
    running = cli.start(*DELEGATE, "--check", check)
    await hanging_pid()
    running.kill()
    running.wait()
    [run] = (await council.recover()).interrupted
    assert (run.change.files, run.change.check) == (["calc.py"], None)
    assert worktree_count(repo) == 2, "the checkout and the writer's, and none of a check"


async def test_a_killed_ladder_offers_its_best_rung_and_a_judge_can_go_on(
    cli, council, repo, roster, server
):
    arrange(repo, roster, server, small=UGLY, large=FIX)
    script, stuck = server.script, Gate(finish())
    is_last = lambda r: "edit" not in r.tools and "hack" not in r.said[0]  # noqa: E731
    server.script = lambda request: (stuck if is_last(request) else script)(request)
    running = cli.start(
        "run", "Fix add", "--check", CHECK, "--ladder", "2", "--cost-policy=balanced"
    )
    await stuck.reached()
    running.kill()
    running.wait()
    stuck.open()
    [best] = (await council.recover()).interrupted
    job = council.runs.job(best.job_id)
    assert (best.model, job.change) == ("claude/large", best.id)

    server.script = in_order(call("read", path="calc.py"), finish())
    await (await council.follow_up(job.execution_ids[-1], FollowUp(instructions="Carry on")))
    assert "a + b" in server.requests[-1].results[0]


@pytest.fixture
def small_disk(tmp_path):
    """A folder on a disk of its own."""
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "small", disk]).returncode:
        pytest.skip("Mounting a small disk takes root on Linux.")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@contextmanager
def full(disk, but=0):
    with pytest.raises(OSError, match="No space"):
        (disk / "ballast").write_bytes(bytes(3 << 20))
    with (disk / "ballast").open("r+b") as ballast:
        ballast.truncate((disk / "ballast").stat().st_size - but)
    yield
    (disk / "ballast").unlink()


@pytest.mark.parametrize("what", ["DATA_DIR", "WORKTREES", "repository"])
async def test_a_full_disk_interrupts_the_run_and_costs_no_finished_edit(
    what, small_disk, repo, roster, server, monkeypatch
):
    if what == "repository":
        repo.path = Path(shutil.move(repo.path, small_disk))
    else:
        monkeypatch.setenv(f"EXPERT_COUNCIL_{what}", str(small_disk / "folder"))
    gate = Gate(call("write", path="calc.py", content="a + b\n" * 5000))
    async with Council(repo.path) as council:
        handle = await start(council, server, FIX, gate, finish(), check="true")
        await gate.reached()
        with full(small_disk):
            gate.open()
            result = await handle
            assert (result.status, result.execution_metadata.interrupted) == ("failed", True)
            assert "The disk is full" in result.summary
            await council.recover()
    async with Council(repo.path) as council:
        await council.recover()
        assert council.runs.get(handle.id).interrupted
        assert b"a + b" in await council.changes.patch(handle.id)
        assert (await council.runs.status()).running == []


@pytest.mark.parametrize("pages", [0, 2, 4, 6, 9, 14])
async def test_a_merge_on_a_nearly_full_disk_is_whole_or_absent(
    pages, small_disk, repo, roster, server
):
    repo.path = Path(shutil.move(repo.path, small_disk))
    before = state_of(repo)
    async with Council(repo.path) as council:
        big = call("write", path="README.md", content="Words.\n" * 3000)
        id = await change_by(council, server, FIX, big)
        with full(small_disk, but=pages * 4096), suppress(CouncilError):
            await council.changes.merge(id)
        await council.recover()
        if council.runs.get(id).change.fate == "ready":
            assert state_of(repo) == before
            await council.changes.merge(id)
    assert (repo.git("status", "--porcelain"), worktree_count(repo)) == ("", 1)
    assert repo.git("diff", "HEAD", f"refs/council/{id}") == ""
