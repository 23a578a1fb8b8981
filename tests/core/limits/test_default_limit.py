"""`budget.jobUsd`, and prices that would defeat a budget."""

import json

import pytest

from council_tui.core import Answer, Council, CouncilError, FollowUp, JobRequest
from council_tui.core.limits.budget_arithmetic import price_in
from council_tui.demo.stand_in.turns import call
from tests.support.app import using
from tests.support.experts import question_of, result_of, start
from tests.support.routers import Judge, set_router
from tests.support.scripts import FIX, billed, finish, in_order
from tests.support.settings import configure, edit_members, save, spent

PER_TOKEN = {"input": 0.000003, "output": "1.5e-5"}


def looping(request):
    """Each turn is 2,000,000 tokens, which cost $4."""
    return billed(call("find", pattern=f"nothing-{request.turn}"), 1, 1_999_999)(request)


@pytest.fixture(autouse=True)
def two_alike(roster, server):
    data = json.loads(roster.read_text())
    small = data["members"][0] | {"price": {"input": 2, "output": 2}}
    data["members"] = [small, small | {"id": "large", "model": "large"}]
    roster.write_text(json.dumps(data))
    save("route-policy.json", {"providers": {"open": {"dailyTokenCap": 10**9}}})


def test_a_looping_expert_is_stopped_by_default_and_its_work_is_kept(cli, server):
    server.script = in_order(FIX, looping)
    _, out, _ = cli("--json", "run", "Fix add")
    job = json.loads(out)
    (worker,) = job["executions"]
    assert job["status"] == "partial" and worker["executionMetadata"]["stoppedAtBudget"]
    assert "budget.jobUsd lets a task spend $10.00, and $12.00 is spent" in worker["summary"]
    assert "a + b" in cli("diff", job["id"])[1]
    assert not any("max_tokens" in request.body for request in server.requests)


async def test_a_delegation_and_its_follow_up_each_have_it(council, server):
    configure(budget={"jobUsd": "$5"})
    first = await result_of(council, server, looping, role="scout")
    id = first.execution_metadata.execution_id
    again = await (await council.follow_up(id, FollowUp(instructions="Go on")))
    assert all("budget.jobUsd" in each.summary for each in (first, again)) and spent() == 16
    assert not any("max_tokens" in request.body for request in server.requests)


@pytest.mark.parametrize(("job_usd", "budget"), [(None, None), (1, 100)])
async def test_null_or_a_budget_takes_its_place(council, server, job_usd, budget):
    configure(budget={"jobUsd": job_usd})
    turns = *[looping] * 4, finish()
    result = await result_of(council, server, *turns, role="scout", budget_usd=budget)
    assert result.status == "success"


async def test_it_bars_no_model_however_low_and_holds_beside_a_daily_budget(council, server):
    configure(budget={"jobUsd": 0.0001, "dailyUsd": 100})
    assert (await result_of(council, server, finish(), role="scout")).status == "success"
    assert "budget.jobUsd" in (await result_of(council, server, looping, role="scout")).summary


@pytest.mark.parametrize("billing", ["metered", "unknown"])
async def test_an_unpriced_model_is_limited_in_tokens(council, server, roster, billing):
    edit_members(roster, price=None)
    configure(billing={"providers": {"open": {"billingType": billing}}})
    result = await result_of(council, server, looping, role="scout")
    assert "5,000,000 tokens where no price is known. It has used 6,000,000" in result.summary
    assert result.execution_metadata.usage.estimated_cost is None


@pytest.mark.parametrize("billing", ["subscription", "quota", "free", "unknown"])
async def test_plans_and_free_models_are_not_limited(council, server, roster, billing):
    edit_members(roster, price={"input": 0, "output": 0} if billing == "unknown" else None)
    configure(billing={"providers": {"open": {"billingType": billing}}})
    result = await result_of(council, server, *[looping] * 4, finish(), role="scout")
    assert result.status == "success"


@pytest.mark.parametrize("contest", ["race", "ladder"])
async def test_the_writers_of_a_contest_share_it(council, server, contest):
    server.script = in_order(looping, looping, finish(status="failed"))
    configure(budget={"jobUsd": 9 if contest == "ladder" else 5})
    job = await (await council.run(JobRequest(task="Fix add", check="false", **{contest: 2})))
    assert job.status == "partial" and job.cost_usd < 12.1
    assert any("budget.jobUsd" in each.summary for each in job.executions)


async def test_the_router_counts_its_models_and_its_classifier(council, server, roster):
    with Judge() as judge:
        set_router(
            roster, server, judge, models=dict.fromkeys(("complex", "standard"), "open/small")
        )
        configure(budget={"jobUsd": 5})
        result = await result_of(council, server, looping, role="scout", model="jev/auto")
        assert "budget.jobUsd" in result.summary and len(server.requests) == 2
        configure(budget={"jobUsd": 0.00001})
        result = await result_of(council, server, looping, role="scout", model="jev/auto")
        assert "budget.jobUsd" in result.summary and len(server.requests) == 2


async def test_the_app_asks_and_a_raise_does_not_become_a_budget(repo, server):
    async with Council(repo.path, host="app") as app:
        handle = await start(app, server, looping, role="scout")
        asked = (await question_of(app, handle.id)).request
        assert "budget.jobUsd" in asked.context and asked.options[0].label == "Raise it to $22.00"
        low = await app.runs.respond(handle.id, Answer(kind="decision", other_text="12"))
        assert low.message.endswith("at least 12.01.")
        await app.runs.respond(handle.id, Answer(kind="decision", choice="1"))
        again = (await question_of(app, handle.id, 2)).request
        assert again.context.startswith("You have let this task spend $22.00")
        assert again.options[0].label == "Raise it to $34.00"
        await app.runs.respond(handle.id, Answer(kind="decision", choice="2"))
        assert (await handle).execution_metadata.stopped_at_budget and spent() == 24
        assert app.runs.get(handle.id).budget_usd is None


async def test_the_question_is_shown_in_the_app(repo, server):
    configure(security={"observability": {"expertWindow": "off"}})
    async with Council(repo.path, host="app") as app, using(app) as user:
        await start(app, server, looping, role="scout")
        await user.see("This task has reached its limit", "budget.jobUsd", "Stop here")


async def test_a_price_per_token_is_questioned_and_defeats_no_limit(council, server, roster):
    edit_members(roster, price=PER_TOKEN)
    question = "Is 0.000003 the price per token?"
    assert question in council.setup.roster_warnings()[0]
    assert any(question in each.message for each in (await council.doctor()).findings)
    with pytest.raises(CouncilError, match="price is unknown"):
        await council.run(JobRequest(task="Look", budget_usd=1))
    assert "budget.jobUsd" in (await result_of(council, server, looping, role="scout")).summary


async def test_the_listed_price_stands_in_for_one_that_is_not_believed(council, roster):
    member = {"base_url": "https://api.anthropic.com", "api_key": "k", "model": "claude-sonnet-4-5"}
    roster.write_text(json.dumps({"members": [member | {"id": "a", "price": PER_TOKEN}]}))
    assert (await council.models())[0].api_cost.input_per_million == 3


@pytest.mark.parametrize("text", ["0.6 2", " $.60 / $2. ", "0.6, 2", "6e-1/2"])
def test_a_price_is_read_as_it_is_typed(text):
    price = price_in(text)
    assert (price.input_per_million, price.output_per_million) == (0.6, 2)
    assert price_in("0 0").known and price_in("0.01 0.02").known and price_in(" ") is None


@pytest.mark.parametrize(
    ("text", "said"),
    [
        *((text, "two amounts") for text in ("3", "1 2 3", "0,6 2,2", "-1 2", "nan 1", "1e9 1")),
        ("0.000003 0.000015", r"per token\?.* make it 3\."),
        ("0.003 0.015", r"per thousand\?.* make it 3\."),
        ("3 0.000015", r"per token\?.* make it 15\."),
    ],
)
def test_a_price_that_cannot_be_meant_is_refused(text, said):
    with pytest.raises(CouncilError, match=said):
        price_in(text)
