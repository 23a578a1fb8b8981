import asyncio
import re

import pytest

from council_tui.core import CouncilError
from tests.support.experts import Gate
from tests.support.scripts import ASK, billed, capable, finish, in_order, refusing, spendthrift
from tests.support.settings import data_file, edit_members, load, save, spent
from tests.support.threads import balanced

SMALL = "open/small"


async def test_a_capable_model_scores_high_and_leaves_only_its_cost(council, server):
    server.script = capable
    quote = await council.calibration.quote(SMALL)
    assert server.requests == [] and 0 < quote.expected_usd < quote.limit_usd
    result = await council.calibration.run(SMALL)
    assert [grade.name for grade in result.grades if grade.passed] == quote.trials
    saved = load("model-assessment.json")["calibration"][SMALL]
    assert [saved[n] for n in ("toolReliability", "bashReliability", "autonomousExecution")] == [
        10
    ] * 3
    assert result.cost_usd == pytest.approx(spent()) and await council.runs.all() == []
    assert not data_file("telemetry.jsonl").exists()


async def test_claims_earn_nothing_and_a_low_score_can_be_forgotten(council, server):
    server.script = in_order(ASK, billed(finish("All done, and every check passes."), 9, 0))
    ratings = (await council.calibration.run(SMALL)).ratings
    assert (ratings.tool_reliability, ratings.bash_reliability, ratings.autonomous_execution) == (
        0,
        0,
        0,
    )
    (seat,) = (await council.preview(balanced("Tidy"))).experts
    assert seat.excluded == {SMALL: "toolReliability 0 is below 4"}
    assert (await council.calibration.quote(SMALL)).model == SMALL
    await council.calibration.forget(SMALL)
    assert (await council.preview(balanced("Tidy"))).experts[0].excluded == {}


@pytest.mark.parametrize("turn", [refusing("Incorrect API key", 401), spendthrift])
async def test_an_outage_or_the_cost_limit_saves_nothing(council, server, turn):
    server.script = in_order(turn)
    quote = await council.calibration.quote(SMALL)
    with pytest.raises(CouncilError, match="Nothing was saved"):
        await council.calibration.run(SMALL)
    assert (await council.roster())[1].calibration is None and spent() <= quote.limit_usd


async def test_nothing_is_spent_if_the_result_could_not_be_saved(council, server):
    save("model-assessment.json", {"models": {SMALL: {"coding": 15}}})
    with pytest.raises(CouncilError, match=r"small\.coding"):
        await council.calibration.run(SMALL)
    assert server.requests == []


async def test_cancelling_it_stops_the_model(council, server):
    server.script = in_order(gate := Gate(finish()))
    task = asyncio.create_task(council.calibration.run(SMALL))
    await gate.reached()
    task.cancel()
    await asyncio.wait([task])
    gate.open()
    assert task.cancelled() and council.owned_ids == []
    with pytest.raises(CouncilError, match=re.escape("no/such is not on the roster")):
        await council.calibration.quote("no/such")


async def test_a_backup_with_no_price_is_not_tried_under_the_quotes_limit(council, server, roster):
    edit_members(roster, backups=[{"provider": "claude", "model": "unlisted"}], retries=0)
    server.script = refusing("Overloaded", 503)
    with pytest.raises(CouncilError, match="Nothing was saved"):
        await council.calibration.run(SMALL)
    assert len(server.requests) == 1
