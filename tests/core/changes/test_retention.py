import json
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from council_tui.core import VerifyRequest
from council_tui.core.workspace import worktrees
from council_tui.demo.stand_in.turns import call
from tests.support.experts import HANG, Gate, bash, change_by, hanging_pid, result_of, start
from tests.support.scripts import FIX, finish
from tests.support.settings import configure
from tests.support.waiting import until


@pytest.fixture
def later(monkeypatch):
    def later(hours):
        clock = SimpleNamespace(time_ns=lambda: time.time_ns() + int(hours * 3.6e12))
        monkeypatch.setattr(worktrees, "time", clock)

    return later


async def kept(council, server, *calls):
    id = await change_by(council, server, *calls or [FIX])
    return id, Path(council.runs.get(id).worktree)


@pytest.mark.parametrize("has_record", [True, False])
async def test_an_old_worktree_goes_once_its_work_is_in_a_patch(
    council, server, repo, later, has_record
):
    id, folder = await kept(
        council, server, FIX, bash("git commit -qam Own; printf '\\0\\377' > a.bin")
    )
    (folder / "mine.txt").write_text("A late edit\n")
    if not has_record:
        shutil.rmtree(next(council.data_directory.glob(f"workspaces/*/runs/{id}")))
    later(25)
    (patch,) = (await result_of(council, server, finish())).execution_metadata.discarded_changes
    assert not folder.exists() and patch == str(
        council.data_directory / f"rescued-patches/{id}.patch"
    )
    assert not has_record or len((await council.changes.diff(id)).files) == 3
    repo.git("apply", patch)
    assert (repo.path / "a.bin").read_bytes() == b"\0\xff" and "a + b" in repo.read("calc.py")
    assert repo.read("mine.txt") == "A late edit\n"


async def test_what_may_be_in_use_stays(council, server, later):
    configure(security={"worktreeRetentionMs": 60_000})
    _, young = await kept(council, server)
    later(6)
    live = await start(council, server, gate := Gate(finish()))
    await gate.reached()
    assert young.exists()
    later(100)
    await result_of(council, server, finish())
    assert not young.exists() and Path(council.runs.get(live.id).worktree).exists()
    gate.open()


async def test_what_cannot_be_saved_or_is_not_gits_stays_and_is_reported(
    council, server, repo, later
):
    _, unsaved = await kept(council, server)
    _, orphan = await kept(council, server, call("write", path="big", content="x" * 300_000))
    shutil.rmtree(repo.path / ".git" / "worktrees" / orphan.name)
    (council.data_directory / "rescued-patches").write_text("A file, where a folder should be")
    later(25)
    risks = " ".join((await result_of(council, server, finish())).risks)
    assert f"{unsaved} was kept" in risks and f"{orphan} (0.3 MB)" in risks
    assert unsaved.exists() and orphan.exists()


async def test_cleanup_aborts_first_and_the_change_outlives_it(council, server):
    reader = await result_of(council, server, finish(), role="scout")
    live = await start(council, server, FIX, bash(HANG))
    await hanging_pid()
    folder = await until(lambda: council.runs.get(live.id).worktree)
    ids = live.id, reader.execution_metadata.execution_id, "exec_none"
    replies = [await council.cleanup(id) for id in ids]
    assert [reply.status for reply in replies] == ["cleaned", "not-required", "not-found"]
    assert (replies[0].workspaces, (await live).status) == ([folder], "aborted")
    assert not Path(folder).exists() and (await council.changes.merge(live.id)).files == ["calc.py"]


async def test_cleanup_keeps_a_worktree_that_holds_unsaved_work(council, server):
    nested = "git init -q inner && cd inner && touch a && git add a && git commit -qm A"
    id, folder = await kept(council, server, bash(nested))
    reply = await council.cleanup(id)
    assert reply.status == "failed" and "nested repository" in reply.message and folder.exists()


async def test_verify_runs_in_the_worktree_with_no_shell_and_few_variables(council, server):
    configure(security={"workspaceProvisioning": {"scrubEnv": False}})
    id, _ = await kept(council, server)

    async def verify(*command, **where):
        return await council.verify(VerifyRequest(command=command, **where or {"execution_id": id}))

    assert (await verify("grep", "-c", "a + b", "calc.py")).output_tail == "1"
    assert (await verify("grep", "a + b", "calc.py", workspace=".")).exit_code == 1
    assert (await verify("echo", "$HOME; ls")).output_tail == "$HOME; ls"
    assert "EXPERT_COUNCIL" not in (await verify("env")).output_tail
    await verify("touch", ".coverage")
    assert (await council.changes.sync(id)).change.files == ["calc.py"]
    refused = [await verify("ls", workspace=".."), await verify("ls", execution_id="exec_none")]
    refused += [
        await verify("no-such-program"),
        await verify("sleep", "9", workspace=".", timeout_ms=1000),
    ]
    assert [
        (json.loads(reply.to_json())["exitCode"], bool(reply.message)) for reply in refused
    ] == [(None, True)] * 4
