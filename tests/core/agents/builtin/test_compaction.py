import json

from hypothesis import given
from hypothesis import strategies as st

from council_tui.core import Answer
from council_tui.core.agents.builtin import compaction
from council_tui.core.agents.builtin.tools.line_numbers import DROPPED
from council_tui.core.domain.conversation import (
    AssistantMessage,
    Conversation,
    ToolCall,
    ToolResult,
    UserMessage,
)
from council_tui.core.providers.roster.members import Connection
from council_tui.core.providers.wire_formats.anthropic_messages import AnthropicMessages
from council_tui.core.providers.wire_formats.chat_completions import ChatCompletions
from council_tui.core.providers.wire_formats.sendable_history import sendable
from council_tui.demo.stand_in import anthropic_messages, chat_completions
from council_tui.demo.stand_in.turns import RefusalError, Turn, call
from tests.support.experts import question_of, start
from tests.support.scripts import ASK, FIX, finish
from tests.support.settings import edit_members

WINDOW = 8000


def within_the_window(server, turns, summary="I have read a lot."):
    """It refuses what is too long. It counts its own turns, since compacting removes some."""
    turns = iter(turns)

    def script(request):
        if len(json.dumps(request.body)) // 4 > WINDOW:
            server.overflows += 1
            raise RefusalError("prompt is too long")
        if not request.tools and summary is None:
            raise RefusalError("No")
        return next(turns) if request.tools else Turn(summary)

    server.overflows = 0
    return script


def reading(repo, count):
    repo.commit(
        "Notes",
        {f"n{n}.txt": f"note {n} " * 12 + "\n" + "filler line\n" * 350 for n in range(count)},
    )
    return [call("read", path=f"n{n}.txt") for n in range(count)]


def compactions(council, id):
    return [each.text for each in council.runs.transcript(id).read() if each.kind == "compacted"]


async def test_old_output_goes_first_and_the_newest_stays(council, server, roster, repo):
    edit_members(roster, context_window=WINDOW)
    handle = await start(council, server, within_the_window(server, [*reading(repo, 8), finish()]))
    assert ((await handle).summary, server.overflows) == ("Done.", 0)
    results = server.requests[-1].results
    assert results[0] == DROPPED and "note 7" in results[7]
    assert all(
        "dropped" in each and "summarised" not in each for each in compactions(council, handle.id)
    )


async def test_a_summary_keeps_the_task_the_decisions_and_the_files(council, server, roster):
    edit_members(roster, context_window=WINDOW)
    for summary in ("I have read a lot.", None):
        talk = [
            Turn(f"{n} " + "Thinking aloud. " * 250, [call("find", pattern=str(n))])
            for n in range(9)
        ]
        handle = await start(
            council, server, within_the_window(server, [ASK, FIX, *talk, finish()], summary)
        )
        await question_of(council, handle.id)
        await council.runs.steer(handle.id, "Keep it small")
        await council.runs.respond(handle.id, Answer(kind="decision", choice="Spaces"))
        assert ((await handle).summary, server.overflows) == ("Done.", 0)
        task, kept = server.requests[-1].said[:2]
        assert (
            task == "Fix add"
            and ("summarised" if summary else "no summary") in compactions(council, handle.id)[0]
        )
        for words in (
            summary or "",
            "The answer: Spaces",
            "Keep it small",
            "changed\ncalc.py",
        ):
            assert words in kept


async def test_an_overflow_is_compacted_and_retried_once(council, server, repo):
    handle = await start(council, server, within_the_window(server, [*reading(repo, 9), finish()]))
    assert (await handle).status == "success" and server.overflows == 1

    def never_again(request):
        raise RefusalError("prompt is too long")

    server.requests.clear()
    looks = [call("read", path=f"n{n}.txt") for n in range(2)]
    handle = await start(council, server, *looks, never_again, model="open/small")
    assert (await handle).execution_metadata.failure_type == "missing_context"
    assert len([each for each in server.requests if each.tools]) == 4


TURNS = st.lists(
    st.tuples(st.lists(st.integers(0, 900), max_size=3), st.booleans()), min_size=1, max_size=6
)


@given(TURNS, st.integers(0, 400))
def test_what_is_left_is_a_conversation_that_either_format_takes(turns, room):
    messages = [UserMessage("Task")]
    for sizes, is_steered in turns:
        calls = [ToolCall(f"same.id|{n}", "read", {}) for n in range(len(sizes))]
        messages.append(AssistantMessage("Hm.", calls, origin="elsewhere"))
        messages += [
            ToolResult(each.id, "x" * size) for each, size in zip(calls, sizes, strict=True)
        ]
        messages += [UserMessage("Go on")] * (is_steered or not calls)
    compaction.drop_output(messages, room)
    for kept in (messages, compaction.summarised(messages, "Summary", [], [], room)):
        sent = sendable(Conversation(messages=kept), "here")
        assert (
            anthropic_messages.read(AnthropicMessages().body(sent, Connection())).said[0] == "Task"
        )
        assert chat_completions.read(ChatCompletions().body(sent, Connection())).said[0] == "Task"
