"""No writer starts until the user has approved the plan, or overruled a planner that says stop."""

import pytest
from pydantic import ValidationError

from council_tui.core import Answer, FollowUp, JobRequest
from council_tui.core.domain import interactions
from council_tui.demo.stand_in.turns import Turn, call
from council_tui.mcp.host_conversation import HostConversation
from tests.support.scripts import FIX, finish, in_order, in_rounds, refusing
from tests.support.settings import set_policy
from tests.support.threads import TASK, answer, asking, balanced, cast, job_of, seats_of, sent_to

PLAN = finish("Two steps.", findings=["Swap the sign", "Rename add"])
STOP = call(
    "report_and_stop",
    reason="It is right as it is.",
    recommended_next_action="Ask why",
    findings=["Callers subtract"],
)
WRITER = in_order(FIX, finish())
COMPLEX = "Implement a complex refactor of add"


def revising(request):
    return Turn(
        "", [PLAN if request.turn == 0 else finish("One step.", findings=["Only the sign"])]
    )


async def test_the_approved_plan_reaches_the_writer_and_the_judges(council, server, monkeypatch):
    monkeypatch.setattr(interactions, "ROUND_TIMEOUT_MS", 1)
    server.script = cast(planner=in_order(PLAN), writer=WRITER)
    handle = await council.run(balanced(plan=True))
    await asking(council, handle.id)

    [listed] = (await council.runs.status("running")).running
    asked = listed.pending_interaction
    assert [each.label for each in asked.request.options] == ["Approve", "Cancel"]
    assert "- Swap the sign" in asked.request.context and asked.expires_at is None
    assert sent_to(server, "writer") == []

    await answer(council, handle.id, choice="approve")
    assert (await handle).status == "success"
    for role in ("writer", "verifier"):
        assert "the user approved\nTwo steps.\n\n- Swap" in sent_to(server, role)[0].said[0]


async def test_words_ask_for_a_revision_and_an_edit_replaces_the_plan(council, server):
    server.script = cast(planner=revising, writer=WRITER)
    handle = await council.run(JobRequest(task=TASK, plan=True))
    await answer(council, handle.id, other_text="Do not rename anything")
    revised = await asking(council, handle.id, 2)
    assert "Only the sign" in revised.pending_interaction.request.context
    assert "Do not rename anything" in server.requests[-1].said[1]
    for wrong in ({"plan": " "}, {"plan": "Mine", "choice": "Cancel"}):
        refused = await council.runs.respond(revised.id, Answer(kind="decision", **wrong))
        assert refused.status == "kind-mismatch"

    await answer(council, handle.id, 2, plan="My own plan")
    await handle
    [brief] = sent_to(server, "writer")[0].said
    assert "My own plan" in brief and "Do not rename anything" in brief
    assert "Only the sign" not in brief and "Rename add" not in brief


async def test_a_cancelled_plan_starts_no_writer_until_a_follow_up_is_approved(council, server):
    server.script = cast(planner=revising, writer=WRITER)
    handle = await council.run(JobRequest(task=TASK, plan=True))
    await answer(council, handle.id, choice="Cancel")
    job = await handle
    assert (job.status, seats_of(job)) == ("aborted", [("planner", "aborted")])

    again = await council.follow_up(job.id, FollowUp(instructions="Less of it"))
    await answer(council, council.runs.get(again.id).job_id, choice="Approve")
    assert (await again).files_changed == ["calc.py"]
    assert (await council.changes.merge(job.id)).files == ["calc.py"]


async def test_with_no_plan_to_approve_no_writer_starts(council, server):
    server.script = cast(planner=refusing("Wrong key", 401), writer=WRITER)
    job = await job_of(council, plan=True)
    assert (job.status, seats_of(job)) == ("failed", [("planner", "failed")])


async def test_a_plan_that_waits_holds_no_slot_and_uses_no_time(council, server):
    set_policy(providers={"open": {"maxConcurrency": 1}, "claude": {"maxConcurrency": 1}})
    server.script = cast(planner=revising, writer=WRITER)
    pins = dict.fromkeys(["planner", "implementation-worker"], "open/small")
    handle = await council.run(JobRequest(task=TASK, plan=True, pins=pins))
    before = (await asking(council, handle.id)).worked_ms
    assert (await job_of(council, pins=pins)).status == "success"
    assert (await asking(council, handle.id)).worked_ms == before
    await answer(council, handle.id, other_text="Shorter")
    await answer(council, handle.id, 2, choice="Approve")
    assert (await handle).status == "success"


@pytest.mark.parametrize("stop", [STOP, finish("It is right as it is.", "failed")])
@pytest.mark.parametrize(("choice", "writers"), [("Stop here", 0), ("Go on anyway", 2)])
async def test_in_any_job_a_planner_that_says_stop_asks(stop, choice, writers, council, server):
    server.script = cast(planner=in_order(stop), writer=WRITER)
    handle = await council.run(balanced(COMPLEX))
    run = await answer(council, handle.id, choice=choice)
    assert "It is right as it is." in run.pending_interaction.request.context
    assert ((await handle).status == "success") == bool(writers)
    assert len(sent_to(server, "writer")) == writers
    assert all("It is right as it is." in each.said[0] for each in sent_to(server, "writer"))


async def test_unanswered_it_stays_stopped(council, server, monkeypatch):
    monkeypatch.setattr(interactions, "ROUND_TIMEOUT_MS", 1)
    server.script = cast(planner=in_order(STOP), writer=WRITER)
    job = await job_of(council, COMPLEX)
    assert (job.status, seats_of(job)) == ("partial", [("planner", "partial")])


async def test_words_can_change_its_mind(council, server):
    server.script = cast(planner=in_order(STOP, PLAN), writer=WRITER)
    handle = await council.run(balanced(COMPLEX))
    await answer(council, handle.id, other_text="The callers are wrong too")
    assert (await handle).status == "success"
    [brief] = sent_to(server, "writer")[0].said
    assert "The callers are wrong too" in brief and "Swap the sign" in brief


@pytest.mark.parametrize("task", ["Tidy", "Review the architecture", COMPLEX])
async def test_a_plan_has_one_planner_just_ahead_of_a_writer(task, council):
    plan = await council.preview(JobRequest(task=task, plan=True, max_experts=1))
    assert [seat.role for seat in plan.experts] == ["planner", "implementation-worker"]


@pytest.mark.parametrize(
    "fields",
    [
        {"ask": True, "plan": True},
        {"ask": True, "race": 2},
        {"ask": True, "role": "debugger"},
        {"plan": True, "role": "scout"},
        {"repairs": -1},
    ],
)
def test_kinds_of_job_that_do_not_go_together(fields):
    with pytest.raises(ValidationError):
        JobRequest(task=TASK, **fields)


async def test_asking_a_stopped_planner_why_starts_no_writer(council, server):
    server.script = cast(planner=in_rounds([STOP], [finish("Because.")]), writer=WRITER)
    handle = await council.run(balanced(COMPLEX))
    await answer(council, handle.id, choice="Stop here")
    again = await council.follow_up((await handle).id, FollowUp(instructions="Why?"))
    await answer(council, council.runs.get(again.id).job_id, choice="Cancel")
    assert ((await again).status, sent_to(server, "writer")) == ("aborted", [])


@pytest.mark.parametrize("report", [PLAN, STOP])
async def test_another_agent_cannot_let_the_writer_start(report, council, server):
    server.script = cast(planner=in_order(report), writer=WRITER)
    handle = await council.run(JobRequest(task=TASK, plan=True))
    run = await asking(council, handle.id)
    reply = await HostConversation(council).respond(run.id, Answer(kind="decision", choice="2"))
    assert reply.status == "kind-mismatch" and "Only the user" in reply.message


async def test_a_long_plan_is_whole(council, server):
    steps = [f"Step {number}" for number in range(1, 31)]
    server.script = cast(planner=in_order(finish("Many.", findings=steps)), writer=WRITER)
    handle = await council.run(JobRequest(task=TASK, plan=True))
    await answer(council, handle.id, choice="Approve")
    await handle
    assert "\n- ".join(steps) in sent_to(server, "writer")[0].said[0]
