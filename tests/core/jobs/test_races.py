import threading

import pytest
from pydantic import ValidationError

from council_tui.core import CouncilError, FollowUp, JobRequest
from council_tui.demo.stand_in.turns import call
from tests.support.change_states import worktree_count
from tests.support.contests import CHEAT, CHECK, UGLY, WRONG, arrange, briefs
from tests.support.experts import Gate
from tests.support.scripts import FIX, finish, in_order, refusing
from tests.support.settings import configure, set_policy
from tests.support.waiting import until


async def race(council, size, **fields):
    return await council.run(JobRequest(task="Fix add", race=size, **{"check": CHECK} | fields))


def placed(result):
    return [each.model.partition("/")[2] for each in result.candidates]


async def test_the_check_outranks_flags_and_those_the_review_and_that_the_cost(
    council, repo, roster, server
):
    together = threading.Barrier(4, timeout=30)
    moves = {"tiny": WRONG, "small": CHEAT, "mid": UGLY, "large": FIX}
    at_once = {
        name: lambda _, move=move: (together.wait(), move)[1] for name, move in moves.items()
    }
    arrange(repo, roster, server, **at_once)
    result = await (await race(council, 4))
    assert (result.status, placed(result)) == ("success", ["large", "mid", "small", "tiny"])
    assert [(each.check, bool(each.flags), each.verdict) for each in result.candidates] == [
        ("passed", False, "approve"),
        ("passed", False, "reject"),
        ("passed", True, "approve"),
        ("failed", False, None),
    ]
    assert (result.change, worktree_count(repo)) == (result.candidates[0].execution_id, 2)

    reviews = briefs(server, writers=False)
    assert len(reviews) == 3 and len({each.model for each in reviews}) == 1
    for told in (each.said[0] + each.system for each in reviews):
        assert "The check passed." in told
        assert not any(clue in told for clue in ("I am ", "open/", "claude/"))


async def test_of_equals_the_cheaper_wins_and_any_can_be_merged(council, repo, roster, server):
    arrange(repo, roster, server, small=FIX, large=FIX)
    set_policy(providers={name: {"maxConcurrency": 1} for name in ("open", "claude")})
    result = await (await race(council, 2))
    assert placed(result) == ["small", "large"]
    loser = result.candidates[1].execution_id
    await council.changes.merge(loser)
    assert "a + b" in repo.read("calc.py") and council.runs.job(result.id).change == loser
    assert (await council.changes.undo(result.id)).execution_id == loser
    assert council.runs.job(result.id).change == result.change


async def test_one_that_fails_or_is_aborted_only_drops_out(council, repo, roster, server):
    stuck = Gate(FIX)
    arrange(repo, roster, server, tiny=refusing("No such model", 404), small=FIX, large=stuck)
    handle = await race(council, 3, check=None)
    await stuck.reached()
    seats = await until(lambda: [s for s in council.runs.job(handle.id).seats if s.execution_id])
    await council.runs.abort(next(s.execution_id for s in seats if s.model == "claude/large"))
    result = await handle
    stuck.open()
    assert (result.status, placed(result)[0], result.candidates[0].check) == (
        "success",
        "small",
        "not-run",
    )


async def test_a_follow_up_of_a_runner_up_becomes_the_jobs_change(council, repo, roster, server):
    arrange(repo, roster, server, small=WRONG, large=FIX)
    result = await (await race(council, 2))
    mend = call("edit", path="calc.py", old_text="a * b", new_text="a + b  # mended")
    server.script = in_order(mend, finish())
    await (await council.follow_up(result.candidates[1].execution_id, FollowUp(instructions="Add")))
    assert b"# mended" in await council.changes.patch(result.id)


async def test_what_cannot_be_raced_is_refused_before_any_request(council, server):
    with pytest.raises(ValidationError, match="not both"):
        JobRequest(task="Fix add", race=2, ladder=2)
    with pytest.raises(CouncilError, match="seats no writer"):
        await race(council, 2, role="scout")
    configure(security={"workspaceStrategy": "bounded-in-place", "allowInPlaceMutations": True})
    with pytest.raises(CouncilError, match="needs worktrees"):
        await race(council, 2)
    assert server.requests == []


async def test_gutting_the_test_wins_nothing_and_its_merge_says_so(council, repo, roster, server):
    arrange(repo, roster, server, tiny=WRONG, small=CHEAT)
    result = await (await race(council, 2))
    assert (result.status, result.proof) == ("partial", "unproven")
    cheat, other = sorted(result.candidates, key=lambda each: each.model)
    assert CHECK in briefs(server, writers=True)[0].system
    said = (await council.changes.merge(cheat.execution_id)).message
    assert "It changes how tests run" in said and "the check was silenced" in said
    rehearsal = await council.changes.rehearse(other.execution_id)
    assert rehearsal.cautions == ["The attempt of open/small at this task is already merged."]
