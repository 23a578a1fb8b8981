"""An agent other than the built-in one gets a worktree, questions, a record and the check."""

from contextlib import nullcontext

import pytest

from council_tui.core import Answer, Assignment, DecisionRequest
from council_tui.core.agents.agent import ToolOutcome
from council_tui.core.domain.conversation import ToolCall
from council_tui.core.domain.reports import Report
from council_tui.core.experts import execution
from tests.support.experts import WORKER, question_of
from tests.support.repos import CALC


class AsksThenWrites:
    async def run(self, task, host):
        host.began([])
        path = task.files.cwd / "calc.py"
        host.tool_started(call := ToolCall("1", "write", {"path": "calc.py"}))
        path.write_text(CALC.replace("a - b", "a + b"))
        host.tool_finished(call, ToolOutcome("Written."))
        host.replied("Half done.")
        await host.turn_ended([path], is_worth_saving=True)
        options = [{"label": "Yes"}, {"label": "No"}]
        answer = await host.ask(DecisionRequest(question="Enough?", options=options))
        return Report("success", f"{task.text}: {answer.other_text}")


@pytest.fixture
async def asking(council, monkeypatch):
    monkeypatch.setattr(execution, "open_agent", lambda *_: nullcontext(AsksThenWrites()))
    assignment = Assignment(role=WORKER, task="Fix add", check="grep 'a + b' calc.py")
    handle = await council.delegate(assignment)
    await question_of(council, handle.id)
    return handle


async def test_its_work_is_recorded_checked_and_merged(council, asking, repo, server):
    await council.runs.respond(asking.id, Answer(kind="decision", other_text="plenty"))
    result = await asking
    assert (result.status, result.summary) == ("success", "Fix add: plenty")
    run = council.runs.get(asking.id)
    assert (run.tool_calls, run.message_count, run.change.check.status) == (1, 1, "passed")
    await council.changes.merge(asking.id)
    assert "a + b" in repo.read("calc.py") and server.requests == []


async def test_an_abort_keeps_its_files_and_its_last_words(council, asking):
    await council.runs.abort(asking.id)
    result = await asking
    assert (result.status, result.files_changed) == ("aborted", ["calc.py"])
    assert result.summary.endswith("Its last words: Half done.")
