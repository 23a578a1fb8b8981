"""A follow-up goes on with the conversation, and every later seat hears what the user said."""

import asyncio
import itertools
import json
import os

import pytest

from council_tui.core import Council, CouncilError, FollowUp, JobRequest, LineComment
from council_tui.core.experts.usage_and_markers import RunAccounts
from council_tui.demo.stand_in.turns import Raw, RefusalError, Turn, call
from tests.support import contests
from tests.support.command import KEY
from tests.support.experts import Gate, bash, change_by, question_of, start
from tests.support.scripts import ASK, FIX, finish, in_order, in_rounds
from tests.support.settings import configure, data_file, edit_members
from tests.support.threads import (
    APPROVE,
    BREAK,
    CHECK,
    LOOK,
    MEND,
    TASK,
    answer,
    balanced,
    cacheable,
    cast,
    follow,
    ids_of,
    job_of,
    note,
    sent_to,
    use_format,
)
from tests.support.waiting import until
from tests.support.wires import chunk, sse

FORMATS = ["openai", "anthropic", "responses"]
SMALL = {"implementation-worker": "open/small"}


def saved_conversations():
    return sorted(data_file("conversations").glob("*"))


def everything_stored():
    files = (path for path in data_file("").rglob("*") if path.is_file())
    return "".join(path.read_text(errors="replace") for path in files)


@pytest.mark.parametrize("format", FORMATS)
async def test_in_another_process_a_follow_up_begins_with_the_bytes_that_are_cached(
    format, council, server, repo, roster
):
    use_format(roster, "open", format, server)
    server.script = cast(writer=in_rounds([LOOK, FIX, finish()], [note("more.txt"), finish()]))
    job = await job_of(council, pins=SMALL)
    last = sent_to(server, "writer")[-1]

    async with Council(repo.path) as later:
        run = await follow(later, job.id, "Add a note")

    first = sent_to(server, "writer")[3]
    assert cacheable(first)[: len(cacheable(last))] == cacheable(last)
    assert "return a - b" in first.results[0] and "Add a note" in first.said[-1]
    # It is told only what is new.
    assert TASK not in first.said[-1] and "It is right." in first.said[-1]
    assert run.change.files == ["calc.py", "more.txt"]


@pytest.mark.parametrize(("old", "new"), itertools.permutations(FORMATS, 2))
async def test_a_conversation_goes_on_in_any_other_wire_format(
    old, new, council, server, repo, roster
):
    use_format(roster, "open", old, server)
    use_format(roster, "claude", new, server)
    both = Turn("Reading, then fixing.", [LOOK, FIX])
    server.script = in_rounds([both, finish()], [note("more.txt"), finish()])
    job = await job_of(council, role="implementation-worker", pins=SMALL)

    async with Council(repo.path) as later:
        run = await follow(later, job.id, model="claude/large")

    asked = server.requests[2]
    assert (asked.model, asked.turn, run.status) == ("large", 2, "success")
    assert "return a - b" in asked.results[0]


async def test_with_recording_off_nothing_is_saved_and_a_follow_up_gets_a_full_brief(
    council, server
):
    council.setup.set_recording(False)
    gate = Gate(Turn("A private thought.", [BREAK]))
    verdict = finish("No.", verdict="reject", findings=["It multiplies."])
    server.script = cast(writer=in_order(ASK, gate, finish()), verifier=in_order(verdict))
    handle = await council.run(balanced(check=CHECK, repairs=0))
    writer = await answer(council, handle.id, other_text="Tabs, and keep `add` pure")
    await gate.reached()
    await council.runs.steer(writer.id, "Never touch the README")
    gate.open()
    await handle
    assert saved_conversations() == [] and "def add" not in everything_stored()

    server.script, server.requests[:] = cast(writer=in_order(MEND, finish())), []
    comment = LineComment(path="calc.py", line=2, quote="+    return a * b", text="Not times")
    await follow(council, handle.id, "Try again", comments=[comment])

    [brief] = server.requests[0].said
    parts = [TASK, "It multiplies.", "Tabs, and keep `add` pure", "Never touch the README"]
    parts += ["+    return a * b", "add is still wrong", "Try again", "Not times"]
    assert [brief.index(part) for part in parts] == sorted(brief.index(part) for part in parts)
    # The verifier had rejected, so it sits again, and hears all of it too.
    [judged] = sent_to(server, "verifier")[0].said
    for part in ("keep `add` pure", "Never touch the README", "Not times", "It multiplies."):
        assert part in judged


async def test_a_judge_hears_the_answers_and_messages_that_the_writer_got(council, server):
    gate = Gate(FIX)
    server.script = cast(writer=in_order(ASK, gate, finish()))
    handle = await council.run(balanced())
    await answer(council, handle.id, choice="Spaces")
    await gate.reached()
    long = "Keep these lines:\n" + "  indented\n" * 900
    assert (await council.runs.steer(handle.id, long)).status == "queued"
    gate.open()
    await handle
    [said] = sent_to(server, "verifier")[0].said
    assert "Tabs or spaces?\nThe answer: Spaces" in said and long.strip() in said


async def test_a_message_sent_during_the_check_gets_a_round_of_its_own(council, server, home):
    configure(security={"sandbox": "off"})
    server.script = cast(writer=in_rounds([FIX, finish()], [note("late.txt"), finish()]))
    check = f"until [ -e {home}/go ]; do sleep 0.05; done"
    handle = await council.run(balanced(check=check, repairs=0))
    [id] = await until(lambda: council.runs.job(handle.id).execution_ids)
    await until(lambda: council.runs.get(id).phase == "checking")
    assert (await council.runs.steer(handle.id, "Also add late.txt")).status == "queued"
    (home / "go").touch()
    job = await handle
    assert "Also add late.txt" in sent_to(server, "writer")[2].said[-1]
    assert (job.status, council.runs.get(job.change).change.files[1]) == ("success", "late.txt")
    assert (await council.runs.steer(job.id, "Too late")).status == "already-finished"


async def test_going_back_takes_the_files_and_the_conversation_and_keeps_later_rounds(
    council, server
):
    def writer(request):
        name = request.orders.rpartition("\n")[2]
        return in_order(note(name) if name else FIX, finish())(request)

    server.script = cast(writer=writer)
    job = await job_of(council)
    second = await follow(council, job.id, "second.txt")
    third = await follow(council, job.id, "third.txt")
    fork = await follow(council, second.id, "fork.txt")

    assert fork.change.files == ["calc.py", "fork.txt", "second.txt"]
    said = "".join(server.requests[-1].said)
    assert "second.txt" in said and "third.txt" not in said
    assert (await council.changes.sync(job.id)).id == fork.id
    assert council.runs.get(third.id).awaits_review

    # The job's id leads to the newest round, on whichever branch.
    last = await follow(council, third.id, "last.txt")
    assert (await council.changes.sync(job.id)).id == last.id
    assert last.change.files == ["calc.py", "last.txt", "second.txt", "third.txt"]
    thread = [run.id for run in await council.runs.thread(fork.id)]
    assert thread == [*ids_of(job), second.id, third.id, fork.id, last.id]


async def test_it_is_shown_edits_by_hand_and_told_of_a_merge(council, server):
    first = await change_by(council, server, FIX)
    (await council.changes.worktree(first) / "calc.py").write_text("by hand\n")
    server.script = in_order(note("a.txt"), finish())
    second = await follow(council, first)
    assert "-    return a + b\n+by hand" in server.requests[-1].said[-1]
    await council.changes.merge(second.id)
    await follow(council, second.id)
    assert "The user has merged the earlier work" in server.requests[-1].said[-1]


async def test_a_saved_conversation_holds_no_key_and_no_reasoning(council, server, repo):
    thinking = sse(chunk(reasoning_content="A hidden thought"), chunk("stop", content="Hm."))
    inline = Turn(f"<think>A second thought</think>I saw {KEY}.", [FIX])
    turns = lambda _: Raw([thinking, b"data: [DONE]\n\n"]), inline, finish()
    result = await (await start(council, server, *turns, model="open/small"))
    [path] = saved_conversations()
    assert path.stat().st_mode & 0o777 == 0o600
    assert "I saw [redacted]." in path.read_text()
    assert not any(
        each in everything_stored() for each in (KEY, "hidden thought", "second thought")
    )

    # The process that had the conversation still sends what the provider has cached.
    server.script = in_order(finish())
    await follow(council, result.execution_metadata.execution_id)
    assert "A hidden thought" in json.dumps(server.requests[-1].body)
    async with Council(repo.path) as later:
        await follow(later, result.execution_metadata.execution_id)
    assert server.requests[-1].turn == 3 and "thought" not in json.dumps(server.requests[-1].body)


@pytest.mark.parametrize(
    "settings",
    [
        {"contentStream": "assistant+tool-tail", "redactToolArgs": False},
        {"contentStream": "transcript"},
        {"contentStream": "transcript+args", "contentByRole": {"implementation-worker": "none"}},
        {"contentStream": "transcript+args", "contentFileBytes": 65_536},
    ],
)
async def test_a_conversation_is_saved_only_within_the_recordings_limits(council, server, settings):
    configure(security={"observability": {"expertWindow": "interactive", **settings}})
    first = await change_by(council, server, call("write", path="big", content="x\n" * 40_000))
    assert saved_conversations() == []
    server.script = in_order(finish())
    await follow(council, first)
    assert server.requests[-1].turn == 0 and "+x\n+x" in server.requests[-1].said[0]


@pytest.mark.parametrize(
    ("damage", "turn"),
    [
        (lambda data: data[:-9], 1),
        (lambda data: data.replace(b'"kind":"assistant"', b'"kind":"new"'), 0),
        (lambda data: b"\n".join(data.split(b"\n")[::2]), 0),
        (lambda data: b"\0" * len(data) + b"\n", 0),
        (lambda _: b"", 0),
    ],
)
async def test_a_damaged_conversation_never_stops_a_follow_up(council, server, repo, damage, turn):
    first = await change_by(council, server, FIX)
    [path] = saved_conversations()
    path.write_bytes(damage(path.read_bytes()))
    server.script = in_order(finish())
    async with Council(repo.path) as later:
        assert (await follow(later, first)).status == "success"
    assert server.requests[-1].turn == turn


async def test_an_expert_aborted_at_a_question_goes_on_from_there(council, server):
    handle = await start(council, server, LOOK, ASK)
    await question_of(council, handle.id)
    await council.runs.abort(handle.id)
    await handle
    server.script = in_order(FIX, finish())
    assert (await follow(council, handle.id, "Tabs")).change.files == ["calc.py"]
    assert server.requests[-1].results[1] == "Not run: the turn was interrupted."


async def test_a_question_is_answered_by_one_reader_and_becomes_a_change(council, server, repo):
    found = finish("It subtracts, at calc.py:2.")
    server.script = cast(
        question=in_rounds([LOOK, found], [finish("Only add, at calc.py:1.")]),
        writer=in_order(FIX, finish()),
    )
    asked = await job_of(council, "Why is the architecture of add wrong?", ask=True)
    [reply] = asked.executions
    assert (asked.status, asked.change, reply.summary) == (
        "success",
        None,
        "It subtracts, at calc.py:2.",
    )
    assert "path and line" in server.requests[0].system and "edit" not in server.requests[0].tools

    more = await follow(council, asked.id, "What else is there?")
    assert (more.result.summary, server.requests[-1].turn) == ("Only add, at calc.py:1.", 2)

    job = await job_of(council, "Fix it, then", follows=asked.id, check=CHECK)
    first = sent_to(server, "writer")[0]
    assert "return a - b" in first.results[0] and first.said[-1].endswith("Fix it, then")
    assert "It subtracts, at calc.py:2." in sent_to(server, "verifier")[0].said[0]
    assert (await council.changes.merge(asked.id)).execution_id == job.change
    assert repo.git("log", "-1", "--format=%s") == "Fix it, then"
    with pytest.raises(CouncilError, match="follow-up instead"):
        await job_of(council, follows=job.id)


async def test_unrecorded_a_change_still_keeps_what_the_question_learned(council, server):
    council.setup.set_recording(False)
    found = finish("It subtracts.", findings=["calc.py:2 has the sign"])
    server.script = cast(question=in_order(found), writer=in_order(FIX, finish()))
    asked = await job_of(council, "What does add do?", ask=True)
    await job_of(council, "Fix it", follows=asked.id)
    [brief] = sent_to(server, "writer")[0].said
    assert "What does add do?" in brief and "calc.py:2 has the sign" in brief


async def test_a_judge_that_approved_is_not_paid_again(council, server):
    server.script = cast(
        writer=in_rounds([FIX, finish()], [bash("touch a"), finish()]), verifier=in_order(APPROVE)
    )
    job = await job_of(council)
    await follow(council, job.id)
    assert len(sent_to(server, "verifier")) == 1


async def test_a_conversation_does_not_outlast_its_transcript(council, server, repo):
    old, deleted, kept = [await change_by(council, server, FIX) for _ in range(3)]
    os.utime(data_file(f"observability/{old}.jsonl"), (0, 0))
    data_file(f"observability/{deleted}.jsonl").unlink()
    async with Council(repo.path) as later:
        new = await change_by(later, server, FIX)
    assert [path.stem for path in saved_conversations()] == [kept, new]


async def test_an_endpoint_that_wants_a_reply_before_the_users_words_gets_one(council, server):
    def mistral(request):
        roles = [each["role"] for each in request.body["messages"]]
        if ("tool", "user") in itertools.pairwise(roles):
            raise RefusalError("Unexpected role 'user' after role 'tool'")
        return in_rounds([BREAK, finish()], [MEND, finish()])(request)

    server.script = mistral
    job = await job_of(council, check=CHECK, role="implementation-worker", pins=SMALL)
    assert job.status == "success"


async def test_a_message_sent_as_a_writer_ends_goes_to_the_next_seat(council, server, monkeypatch):
    closing, close = Gate(None), RunAccounts.close
    monkeypatch.setattr(RunAccounts, "close", lambda *each: closing(None) or close(*each))
    server.script = cast(writer=in_order(FIX, finish()), verifier=in_order(LOOK, APPROVE))
    handle = await council.run(JobRequest(task=TASK))
    await closing.reached()
    steering = asyncio.create_task(council.runs.steer(handle.id, "A late word"))
    await asyncio.sleep(0.1)
    closing.open()
    job = await handle
    heard = str([each.said for each in server.requests]) + job.to_json()
    assert ((await steering).status == "queued") == ("A late word" in heard)


async def test_a_round_that_never_reached_its_model_does_not_end_the_conversation(council, server):
    first = await change_by(council, server, FIX)
    slow = {"mode": "custom", "command": ["sleep", "600"]}
    configure(security={"workspaceProvisioning": slow})
    handle = await council.follow_up(first, FollowUp(instructions="Words that it never read"))
    await until(lambda: council.runs.get(handle.id).phase == "installing")
    await council.runs.abort(handle.id)
    await handle
    configure(security={"workspaceProvisioning": {}})
    server.script = in_order(finish())
    await follow(council, handle.id)
    assert server.requests[-1].turn == 1 and "it never read" in server.requests[-1].said[1]


async def test_turning_recording_on_does_not_save_what_was_said_before(council, server):
    council.setup.set_recording(False)
    gate = Gate(finish())
    server.script = in_rounds([LOOK, BREAK, gate], [MEND, finish()])
    handle = await council.run(JobRequest(task=TASK, check=CHECK, role="debugger"))
    await gate.reached()
    council.setup.set_recording(True)
    gate.open()
    assert (await handle).status == "success" and saved_conversations() == []


async def test_every_rung_after_a_question_has_the_users_words(council, server, repo, roster):
    contests.arrange(repo, roster, server, small=None, large=None)
    writers = {"small": in_order(ASK, BREAK, finish()), "large": in_order(FIX, finish())}
    server.script = cast(writer=lambda request: writers[request.model](request))
    asked = await job_of(council, "What does add do?", ask=True)
    request = JobRequest(task=TASK, follows=asked.id, check=contests.CHECK, ladder=2, repairs=0)
    handle = await council.run(request)
    await answer(council, handle.id, other_text="Tabs, always")
    await handle
    assert "Tabs, always" in sent_to(server, "writer")[-1].said[-1]


async def test_a_summary_in_a_repair_keeps_the_task_that_followed_a_question(
    council, server, roster
):
    edit_members(roster, context_window=8000)
    wordy = (Turn("word " * 1500, [call("find", pattern=f"{n}")]) for n in range(4))
    writer = in_rounds([finish()], [BREAK, finish()], [*wordy, finish()])
    server.script = lambda r: cast(writer=writer)(r) if r.tools else Turn("A summary.")
    asked = await job_of(council, "What does add do?", ask=True)
    await job_of(council, follows=asked.id, check=CHECK, repairs=1, role="debugger")
    summarised = next(r for r in server.requests if r.tools and "A summary." in str(r.said))
    assert f"- {TASK}" in summarised.said[1]
