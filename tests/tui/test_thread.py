"""A job as one thread: typing steers or continues it, and any round can be gone back to."""

from council_tui.core import JobRequest
from tests.support.app import LARGE, using
from tests.support.experts import Gate
from tests.support.scripts import FIX, finish, in_order, in_rounds
from tests.support.threads import (
    BREAK,
    CHECK,
    LOOK,
    MEND,
    TASK,
    balanced,
    cast,
    edit_roster,
    job_of,
    note,
    sent_to,
)
from tests.support.waiting import until
from tests.support.wires import refusal


async def say(user, text):
    await user.type(text)
    await user.press("enter")


async def test_typing_steers_then_continues_and_can_go_back_a_round(council, server):
    gate = Gate(BREAK)

    def writer(request):
        if request.orders and not request.is_repair:
            name = request.orders.rpartition("\n")[2]
            return in_order(note(name), finish(f"Wrote {name}"))(request)
        return in_rounds([gate, finish("Tried.")], [MEND, finish("Mended.")])(request)

    server.script = cast(writer=writer)
    async with using(council, LARGE) as user:
        job = await council.run(balanced(check=CHECK))
        await user.see("t thread")
        await user.press("t")
        await user.see("Message to the worker", f"» {TASK}")
        await gate.reached()
        await say(user, "Be brief")
        await user.see("Sent.")
        gate.open()
        await user.see(
            "Next round", "» Be brief", "✗ failed", "repair 1", "Mended.", "It is right."
        )

        await say(user, "third.txt")
        await user.see("Wrote third.txt", "3 ✓ third.txt", "Next round")
        await user.press("ctrl+up")
        await user.see("Go on from round 2 · later rounds are kept", without="Wrote third.txt")
        await say(user, "fourth.txt")
        await user.see("Wrote fourth.txt", "3 ✓ third.txt", "from 2", "Next round")
        assert (await council.changes.sync(job.id)).change.files == ["calc.py", "fourth.txt"]

        await user.press("ctrl+r")
        await user.see("m merge", "fourth.txt")


async def test_a_message_that_cannot_be_sent_stays_and_survives_leaving(council, server, roster):
    server.script = cast(writer=in_order(FIX, finish()))
    async with using(council) as user:
        await job_of(council)
        await user.see("Ready for review:")
        await user.press("t")
        await user.see("Next round")
        edit_roster(roster, members=[{"id": "other", "provider": "open", "model": "other"}])
        await say(user, "Keep [b]this[/b]")
        await user.see("The message was not sent", "not on the roster")
        await user.press("escape", "escape")
        await user.see("n new task")
        await user.press("t")
        await user.see("Keep [b]this[/b]")


async def test_a_question_from_the_menu_is_asked_more_and_becomes_a_change(council, server):
    server.script = cast(
        question=in_rounds([LOOK, finish("It subtracts: calc.py:2")], [finish("Nobody calls it.")]),
        writer=in_order(FIX, finish("Fixed.")),
    )
    async with using(council) as user:
        await user.press("n")
        await user.type("What does add do?")
        await user.click("ask a question")
        await user.see("a question, which changes nothing")
        await user.press("enter")
        await user.see("It subtracts: calc.py:2", "Ask more")
        await say(user, "Who calls it?")
        await user.see("Nobody calls it.", "Ask more")

        await user.type("Fix the sign")
        await user.press("ctrl+n")
        await user.see("A change, from: What does add do?", "Fix the sign", "worker")
        await user.press("enter")
        await user.see("Fixed.", "3 ✓ Fix the sign", "^r review")
    assert "return a - b" in sent_to(server, "writer")[0].results[0]


async def test_a_plan_is_revised_then_edited_and_approved(council, server):
    planner = in_order(finish("Rename it all."), finish("Swap the sign."))
    server.script = cast(planner=planner, writer=in_order(FIX, finish()))
    async with using(council) as user:
        await user.press("n", "ctrl+n")
        await user.type(TASK)
        await user.see("plan first", "planner")
        await user.press("enter")
        await user.see_question("Rename it all.")
        await user.see("It waits for you")
        await user.press("4")
        await say(user, "No renaming")
        await user.see_question("Swap the sign.")
        await user.press("3", "enter")
        await user.see("Edit the plan")
        await user.type("Gently. ")
        await user.press("escape")
        await user.see_question("Swap the sign.")
        assert sent_to(server, "writer") == []
        await user.press("enter")
        await user.see("Gently. Swap the sign.")
        await user.press("ctrl+s")
        await user.see("Ready for review:")
    assert "approved\nGently. Swap the sign." in sent_to(server, "writer")[0].said[0]


async def test_the_pane_counts_down_an_outage(council, server, roster):
    edit_roster(roster, outage_wait=180)
    server.script = lambda _: refusal(503, "Down for now", retry_after="100")
    async with using(council) as user:
        await council.run(JobRequest(task=TASK))
        await user.see("retry in 1:3", "Down for now")
        shown = user.text[user.text.index("retry in") :][:13]
        await until(lambda: shown not in user.text and "retry in 1:" in user.text)


async def test_a_sentence_typed_at_a_plan_asks_for_a_revision_and_approves_nothing(council, server):
    server.script = cast(planner=in_order(finish("First plan."), finish("Second plan.")))
    async with using(council) as user:
        await council.run(JobRequest(task=TASK, plan=True))
        await user.see_question("First plan.")
        await user.press("1", "space", *"only", "space", "1", "enter")
        await user.see_question("Second plan.")
    assert "says:\n1 only 1\n" in server.requests[-1].said[-1] and sent_to(server, "writer") == []


async def test_line_comments_show_and_enter_sends_them_and_a_discard_is_told(council, server):
    server.script = cast(writer=in_rounds([FIX, finish()], [note("a.txt"), finish("Noted.")]))
    async with using(council) as user:
        job = await job_of(council)
        await user.see("Ready for review:")
        await user.press("t")
        await user.see("^r review")
        await user.press("ctrl+r")
        await user.see("m merge", "a + b")
        await user.press("down", "down", "down", "c")
        await say(user, "Say why")
        await user.press("q")
        await user.see("Next round, with 1 line comment", "✎ calc.py:")
        await user.press("enter")
        await user.see("Noted.", "Next round", without="line comment")
        assert "Say why" in server.requests[-1].said[-1]
        await council.changes.discard(job.id)
        await user.see("it brings the discarded work back")


async def test_in_an_outage_another_model_can_be_chosen(council, server, roster):
    edit_roster(roster, outage_wait=180)
    work = in_order(FIX, finish("Done on the small one."))
    server.script = lambda r: refusal(503, retry_after="100") if r.model == "large" else work(r)
    async with using(council) as user:
        await council.run(JobRequest(task=TASK, role="debugger"))
        await user.see("retry in")
        await user.press("t")
        await user.see("^o model")
        await user.press("ctrl+o")
        await user.see("Abort?")
        await user.press("enter")
        await user.see("Carry on.", "open/small")
        await user.click("open/small")
        await user.press("enter")
        await user.see("Done on the small one.")
