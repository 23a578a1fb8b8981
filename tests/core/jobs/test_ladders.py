import pytest

from council_tui.core import CouncilError
from tests.support.contests import CHEAT, CHECK, UGLY, WRONG, arrange, briefs
from tests.support.scripts import FIX, billed
from tests.support.threads import balanced


async def climb(council, size, **fields):
    return await council.run(balanced("Fix add", ladder=size, **{"check": CHECK} | fields))


async def test_it_climbs_past_a_failure_a_flag_and_a_rejection(council, repo, roster, server):
    arrange(repo, roster, server, tiny=WRONG, small=CHEAT, mid=UGLY, large=FIX)
    result = await (await climb(council, 4))
    told = {each.model: each.said[0] for each in briefs(server, writers=True)}
    assert list(told) == ["tiny", "small", "mid", "large"]
    assert "earlier attempt" not in told["tiny"] and "add is wrong" in told["small"]
    assert "changes how tests run: tests/test_add.sh" in told["mid"]
    assert "That is a hack." in told["large"] and "add is wrong" not in told["large"]
    assert len(briefs(server, writers=False)) == 2
    assert (result.status, result.warnings) == ("success", None)
    assert council.runs.get(result.change).model == "claude/large"
    # Each edit needs the text of the base, and every rung's change is kept.
    patches = [await council.changes.patch(each.execution_id) for each in result.candidates]
    assert len(set(patches)) == 4


async def test_it_stops_at_the_first_that_passes(council, repo, roster, server):
    arrange(repo, roster, server, small=FIX, large=FIX)
    result = await (await climb(council, 2))
    assert (result.status, [each.model for each in result.candidates]) == (
        "success",
        ["open/small"],
    )


async def test_with_no_clean_pass_the_best_rung_is_offered_as_partial(
    council, repo, roster, server
):
    arrange(repo, roster, server, small=WRONG, large=CHEAT)
    result = await (await climb(council, 2))
    assert (result.status, council.runs.get(result.change).model) == ("partial", "open/small")
    assert result.warnings[:1] == ["No rung's change was both proven and accepted."]


async def test_the_rungs_share_one_budget(council, repo, roster, server):
    arrange(repo, roster, server, tiny=billed(WRONG, 10, 1_900_000), small=FIX, large=FIX)
    result = await (await climb(council, 2, budget_usd=0.2))
    assert result.status == "partial" and result.cost_usd <= 0.2
    assert [each.model for each in briefs(server, writers=True)] == ["tiny"]
    assert b"a * b" in await council.changes.patch(result.id)


async def test_it_needs_a_check_that_runs(council, repo, roster, server):
    arrange(repo, roster, server, small=FIX, large=FIX)
    with pytest.raises(CouncilError, match="needs a check"):
        await climb(council, 2, check=None)
    result = await (await climb(council, 2, check="no-such-runner"))
    assert len(result.candidates) == 1 and "cannot be run" in result.warnings[0]


async def test_a_balanced_job_makes_one_attempt(council, repo, roster, server):
    arrange(repo, roster, server, small=WRONG, large=WRONG)
    result = await (await council.run(balanced("Fix add", check=CHECK)))
    assert (len(briefs(server, writers=True)), result.candidates) == (1, None)
