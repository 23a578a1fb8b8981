"""What a job does about its proof: asking for a test, rulings, and the reviewer."""

import pytest

from council_tui.core import Assignment
from council_tui.core.experts.allowance import JUDGE_TURNS
from council_tui.demo.stand_in.turns import Turn, call
from tests.support.contests import MODELS, arrange
from tests.support.experts import bash
from tests.support.proof import A_TEST, BREAK_DOUBLE, CHECK, OLD, doing, set_up, writing
from tests.support.scripts import FIX, finish, in_order, in_rounds
from tests.support.threads import APPROVE, cast, follow, job_of, note, seats_of, sent_to

NO_OP = note("notes.py")
DOCS = doing(note("NOTES.md"), untestable="It is only prose.")
TRIPLE = doing(BREAK_DOUBLE, writing(**OLD | {"double": "calc.double(2) == 6"}))
REJECT = finish("No.", verdict="reject", findings=["calc.py:2: add(1, 2) is still -1"])


@pytest.fixture(autouse=True)
def project(repo):
    set_up(repo)


async def gate(council, task="Fix add", **fields):
    return await job_of(council, task, **{"check": CHECK, "no_tester": True} | fields)


def by_model(repo, roster, server, reviewer=APPROVE, **turns):
    arrange(repo, roster, server, **turns)
    judge = in_order(reviewer)
    server.script = cast(
        writer=lambda request: in_rounds([turns[request.model]], [finish()])(request),
        verifier=judge,
        reviewer=judge,
    )


async def test_an_unproven_change_goes_back_for_a_test(council, server):
    server.script = cast(writer=in_rounds([doing(FIX)], [doing(A_TEST)]))
    job = await gate(council)
    first, again = sent_to(server, "writer")
    assert "Bring a test" in first.system and "It needs a test" in again.said[-1]
    assert (job.status, job.proof, job.warnings) == ("success", "proven", None)
    assert [e.execution_metadata.proof for e in job.executions] == ["unproven", "proven", None]
    [review] = sent_to(server, "verifier")
    assert "Proven: 1 new test fails before and passes now; 2 others still pass." in review.said[0]


async def test_it_goes_back_once_and_can_then_succeed_unproven(council, server):
    server.script = cast(writer=in_rounds([doing(FIX)], [doing(note("a"))], [doing(note("b"))]))
    job = await gate(council)
    assert (job.status, job.proof, len(sent_to(server, "writer"))) == ("success", "unproven", 2)
    await follow(council, job.id)
    assert len(sent_to(server, "writer")) == 3


@pytest.mark.parametrize(("verdict", "status"), [(APPROVE, "success"), (REJECT, "partial")])
async def test_a_reviewer_is_seated_to_rule_on_untestable(council, server, verdict, status):
    server.script = cast(writer=in_order(DOCS), reviewer=in_order(verdict))
    job = await gate(council, "Note it", repairs=0)
    assert (job.status, job.proof, seats_of(job)[1][0]) == (status, "unproven", "reviewer")
    assert job.executions[0].execution_metadata.untestable == "It is only prose."
    assert "no test can show it: It is only prose." in sent_to(server, "reviewer")[0].said[0]


async def test_a_limit_of_one_seat_holds_and_the_job_says_who_is_missing(council, server):
    server.script = cast(writer=in_order(DOCS))
    job = await gate(council, max_experts=1, no_tester=False)
    assert (job.status, len(job.executions)) == ("success", 1)
    assert job.warnings[-1] == "No reviewer has agreed that no test can show the change."


async def test_a_ladder_climbs_past_a_no_op_and_stops_at_proof(council, repo, roster, server):
    by_model(repo, roster, server, tiny=doing(NO_OP), small=doing(FIX, A_TEST), large=doing(FIX))
    job = await gate(council, ladder=3)
    assert (job.status, job.proof, job.warnings) == ("success", "proven", None)
    assert [(c.model, c.proof) for c in job.candidates] == [
        ("open/small", "proven"),
        ("open/tiny", "unproven"),
    ]
    assert len(sent_to(server, "verifier")) == 1


@pytest.mark.parametrize("turn", [DOCS, TRIPLE], ids=["untestable", "changed expectation"])
@pytest.mark.parametrize(("verdict", "rungs"), [(APPROVE, 1), (finish(), 2)], ids=["agreed", "not"])
async def test_a_ladder_needs_a_reviewers_word_for_these(
    council, repo, roster, server, turn, verdict, rungs
):
    by_model(repo, roster, server, verdict, small=turn, large=doing(FIX, A_TEST))
    job = await gate(council, ladder=2)
    assert (job.status, len(job.candidates)) == ("success", rungs)
    assert job.candidates[0].model == ("open/small", "claude/large")[rungs - 1]
    assert "For you to rule on" in sent_to(server, "verifier")[0].said[0]


async def test_a_ladder_with_no_proof_has_its_best_reviewed(council, repo, roster, server):
    by_model(repo, roster, server, small=doing(BREAK_DOUBLE), large=doing(FIX))
    job = await gate(council, ladder=2, repairs=0)
    assert (job.status, job.proof, job.candidates[0].verdict) == ("success", "unproven", "approve")
    assert job.warnings == ["No rung's change was both proven and accepted."]


async def test_a_race_ranks_by_proof_before_cost(council, repo, roster, server):
    turns = doing(BREAK_DOUBLE), doing(NO_OP), doing(FIX, A_TEST)
    by_model(repo, roster, server, **dict(zip(MODELS, turns, strict=False)))
    job = await gate(council, race=3)
    assert [each.proof for each in job.candidates] == ["proven", "unproven", "broken"]


@pytest.mark.usefixtures("confined")
async def test_a_reviewer_runs_commands_on_a_copy_that_is_thrown_away(council, server, repo):
    probe = bash("grep -c 'a + b' calc.py; echo spoilt > calc.py; touch left")
    server.script = cast(writer=in_order(doing(FIX, A_TEST)), verifier=in_order(probe, APPROVE))
    job = await gate(council)
    last = sent_to(server, "verifier")[-1]
    assert last.results == ["1\n[exit code 0]"] and "edit" not in last.tools
    change = (await council.changes.sync(job.id)).change
    assert (change.files, change.proof) == (["calc.py", "test_calc.py"], "proven")
    assert len(repo.git("worktree", "list").splitlines()) == 2


@pytest.mark.usefixtures("unconfined")
async def test_with_no_sandbox_or_no_change_a_reviewer_has_no_shell(council, server):
    server.script = cast(writer=in_order(doing(FIX, A_TEST)))
    await gate(council)
    await (await council.delegate(Assignment(role="verifier", task="Look")))
    assert [("bash" in each.tools) for each in sent_to(server, "verifier")] == [False, False]


async def test_a_reviewers_turns_are_capped(council, server):
    def endless(request):
        return Turn("", [call("find", pattern=str(request.turn))])

    server.script = cast(writer=in_order(doing(FIX, A_TEST)), verifier=endless)
    job = await gate(council)
    asked = sent_to(server, "verifier")
    assert len(asked) == JUDGE_TURNS and "last turn" in asked[-1].said[-1]
    assert (job.status, job.executions[-1].verdict) == ("partial", None)


@pytest.mark.parametrize(
    ("second", "status"),
    [(finish("Not good enough.", verdict="reject"), "success"), (REJECT, "partial")],
)
async def test_a_rejection_must_name_a_fault(council, server, second, status):
    vague = finish("It looks wrong to me.", verdict="reject")
    server.script = cast(writer=in_order(doing(FIX, A_TEST)), verifier=in_order(vague, second))
    job = await gate(council, repairs=0)
    assert "concrete fault" in sent_to(server, "verifier")[1].results[0]
    assert job.status == status
    assert ("named no fault" in str(job.executions[-1].risks)) == (status == "success")
