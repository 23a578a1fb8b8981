import shutil

import pytest
from pydantic import ValidationError

from council_tui.core import CouncilError, FollowUp, JobRequest, LineComment
from council_tui.demo.stand_in.turns import call
from tests.support.change_states import refusal, worktree_count
from tests.support.experts import Gate, bash, change_by, question_of, start
from tests.support.repos import CALC, Repo
from tests.support.scripts import ASK, FIX, finish, in_order
from tests.support.settings import configure

NOTE = call("write", path="note.txt", content="x\n")


async def follow(council, server, id, *turns, **fields):
    server.script = in_order(*turns, finish("Followed up."))
    handle = await council.follow_up(id, FollowUp(**fields))
    await handle
    return council.runs.get(handle.id)


def paths(diff):
    return [file.path for file in diff.files]


async def test_comments_go_to_another_model_which_builds_on_the_change(council, server, repo):
    first = await change_by(council, server, FIX, model="open/small")
    (await council.changes.worktree(first) / "mine.txt").write_text("by hand\n")
    repo.commit("Meanwhile", {"other.txt": "x\n"})
    comment = LineComment(path="calc.py", line=2, quote="+    return a + b\n", text="加个说明")

    run = await follow(council, server, first, NOTE, comments=[comment], model="claude/large")

    asked = server.requests[-1]
    assert (asked.model, len(asked.said), run.status) == ("large", 2, "success")
    for part in ("+by hand", "line 2:\n> +", "加个说明"):
        assert part in asked.said[1]
    assert paths(await council.changes.diff(run.id)) == ["calc.py", "mine.txt", "note.txt"]
    assert paths(await council.changes.diff(run.id, since=run.previous_snapshot)) == ["note.txt"]
    earlier = council.runs.get(first)
    assert (earlier.followed_by, earlier.awaits_review, run.follows) == (run.id, False, first)
    await council.changes.merge(run.id)
    assert repo.git("log", "--format=%s") == "Fix add\nMeanwhile\nFirst"
    assert repo.git("log", "-1", "--format=%b").strip() == "Fixed it.\n\nFollowed up."
    assert worktree_count(repo) == 1


async def test_a_follow_up_is_shown_the_failed_check_and_is_checked_itself(council, server):
    first = await change_by(council, server, FIX, check="cat note.txt")
    run = await follow(council, server, first, NOTE, instructions="Make it pass")
    assert "$ cat note.txt\ncat: note.txt" in server.requests[-1].said[-1]
    assert run.change.current_check.status == "passed"


async def test_a_jobs_id_follows_its_follow_ups(council, server):
    server.script = in_order(FIX, finish())
    job = await (await council.run(JobRequest(task="Edit")))
    await follow(council, server, job.id, NOTE, instructions="Keep it short")
    last = await follow(council, server, job.id, bash("touch third"), instructions="One more")
    assert "Keep it short" in server.requests[-1].said[1]
    assert last.model == job.executions[0].model
    merged = await council.changes.merge(job.id)
    assert (merged.execution_id, merged.files) == (last.id, ["calc.py", "note.txt", "third"])

    after = await follow(council, server, job.id, bash("touch fourth"), instructions="And now")
    assert (after.change.files, after.accounts) == (["fourth"], ["Followed up."])
    assert (await council.changes.undo(job.id)).execution_id == last.id


async def test_a_conflict_is_resolved_by_a_follow_up(council, server, repo):
    first = await change_by(council, server, FIX, NOTE)
    repo.commit("Meanwhile", {"calc.py": CALC.replace("a - b", "int(a - b)")})
    await refusal(repo, council.changes.merge(first), "conflict")

    read = call("read", path="calc.py")
    idle = await follow(council, server, first, read, resolve_conflicts=True)
    assert "calc.py now hold conflict markers" in server.requests[-1].said[-1]
    assert "int(a - b)\n4\t=======\n5\t    return a + b" in server.requests[-1].results[-1]
    refused = await refusal(repo, council.changes.merge(idle.id), "conflict", "markers")
    assert refused.files == ["calc.py"]

    settled = CALC.replace("a - b", "int(a + b)")
    write = call("write", path="calc.py", content=settled)
    run = await follow(council, server, idle.id, write, resolve_conflicts=True)
    assert "conflict markers" in server.requests[-1].said[-1]
    assert (await council.changes.merge(run.id)).files == ["calc.py", "note.txt"]
    assert repo.read("calc.py") == settled


async def test_a_follow_up_that_cannot_start_still_holds_the_work(council, server, tmp_path):
    first = await change_by(council, server, FIX)
    shutil.rmtree(tmp_path / "worktrees")
    (tmp_path / "worktrees").write_text("a file")
    run = await follow(council, server, first, instructions="More")
    assert (run.status, run.awaits_review, run.change.files) == ("failed", True, ["calc.py"])


async def test_a_reader_is_followed_up_with_its_earlier_answer(council, server):
    first = await start(council, server, finish("It subtracts."), role="scout")
    await first
    run = await follow(council, server, first.id, instructions="Since when?")
    assert (run.role, run.status, run.change) == ("scout", "success", None)
    assert "It subtracts." in str(server.requests[-1].body)
    with pytest.raises(CouncilError, match="no open change"):
        await council.follow_up(first.id, FollowUp(resolve_conflicts=True))


async def test_a_refused_follow_up_leaves_the_change_ready(council, server):
    first = await change_by(council, server, FIX)
    live = await start(council, server, ASK, role="scout")
    await question_of(council, live.id)
    for id, model, says in [
        (first, "open/none", "not on the roster"),
        (live.id, None, "still running"),
        ("exec_none", None, "no run"),
    ]:
        with pytest.raises(CouncilError, match=says):
            await council.follow_up(id, FollowUp(instructions="More", model=model))
    with pytest.raises(ValidationError, match="needs instructions"):
        FollowUp()
    assert council.runs.get(first).awaits_review


async def test_a_follow_up_in_another_repository_stays_in_its_senders_status(
    council, server, tmp_path
):
    other = Repo.create(tmp_path / "code" / "other", {"calc.py": CALC})
    configure(security={"allowedWorkspaceRoots": [str(tmp_path / "code")]})
    earlier = await start(council, server, FIX, finish(), workspace=str(other.path))
    await earlier
    server.script = in_order(gate := Gate(finish()))
    later = await council.follow_up(earlier.id, FollowUp(instructions="Add a docstring"))
    await gate.reached()
    running = (await council.runs.status()).running
    gate.open()
    await later
    assert [each.id for each in running] == [later.id]
