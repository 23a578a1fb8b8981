import json
import socket

import pytest

from council_tui.core import Council, CouncilError, JobRequest
from council_tui.core.agents.builtin.loop import MAX_REPEATS
from council_tui.core.domain.roles import ROLES
from council_tui.demo.stand_in.turns import Call, RefusalError, Turn, call
from tests.conftest import KEY
from tests.support.experts import CALC_AS_READ, bash, result_of
from tests.support.repos import CALC, Repo
from tests.support.scripts import FIX, finish

READ = call("read", path="calc.py")
CONTROL = ["request_decision", "request_tool", "report_and_stop", "finish"]
BOTH_FORMATS = pytest.mark.parametrize("model", ["open/small", "claude/large"])


@BOTH_FORMATS
async def test_a_result_reaches_the_caller_and_the_disk_whole(council, server, model):
    done = finish("修好了", findings=["A sign"], risks=["Untested"], filesChanged=["invented.py"])
    result = await result_of(council, server, Turn("Looking.", [READ]), FIX, done, model=model)
    metadata = result.execution_metadata
    assert (result.status, result.model, result.summary) == ("success", model, "修好了")
    assert (result.findings, result.risks) == (["A sign"], ["Untested"])
    assert (result.files_changed, metadata.tool_calls, metadata.isolated) == (["calc.py"], 2, True)
    assert metadata.usage.estimated_cost > 0
    assert council.runs.get(metadata.execution_id).result == result
    assert server.requests[-1].results == [CALC_AS_READ, "Edited calc.py."]


@pytest.mark.parametrize("role", ROLES)
async def test_each_role_holds_exactly_its_tools(council, server, repo, role):
    writes = role in ("implementation-worker", "debugger", "tester")
    wish = call("request_tool", tool="bash", reason="Please")
    attempts = Turn("", [wish, FIX, call("write", path="a", content="x"), bash("touch b")])
    repo.write({"dirty.txt": "the user's"})
    result = await result_of(council, server, attempts, finish(verdict="reject"), role=role)
    writing = ["edit", "write", "bash"] if writes else []
    assert server.requests[-1].tools == ["read", "grep", "find", "ls", *writing, *CONTROL]
    assert result.files_changed == (["a", "b", "calc.py"] if writes else None)
    assert result.execution_metadata.tool_errors == (0 if writes else 3)
    assert result.execution_metadata.interaction_rounds is None
    assert result.verdict == ("reject" if role in ("reviewer", "verifier") else None)
    assert repo.git("status", "--porcelain") == "?? dirty.txt"
    assert any("dirty.txt" in risk for risk in result.risks or ()) == writes


@BOTH_FORMATS
async def test_a_models_mistakes_are_explained_to_it(council, server, model):
    mistakes = {
        "no tool called teleport": call("teleport", to="mars"),
        "Ask for it with request_tool": call("git_history", action="log"),
        "Use the path calc.py": call("read", path="/home/user/project/calc.py"),
        "JSON": Call("edit", '{"path": "calc.py", "old_text": '),
        "object": Call("read", "[1, 2]"),
        "edit takes: path, old_text, new_text": call("edit", path=["calc.py"]),
        "options": call("request_decision", question="Which?", options=["Only one"]),
        "label of its own": call("request_decision", question="Which?", options=["a", "A"]),
        "needs a status": finish(status="aborted"),
    }
    result = await result_of(
        council, server, Turn("", list(mistakes.values())), FIX, finish(), model=model
    )
    for says, answer in zip(mistakes, server.requests[1].results, strict=True):
        assert says in answer
    assert (result.status, result.files_changed) == ("success", ["calc.py"])


async def test_a_model_stuck_on_one_call_is_stopped(council, server):
    result = await result_of(council, server, FIX, READ)
    assert (result.status, result.files_changed) == ("failed", ["calc.py"])
    assert result.execution_metadata.failure_type == "reasoning_failure"
    assert len(server.requests) == 1 + MAX_REPEATS


async def test_a_final_message_may_hold_the_result(council, server):
    text = 'Done.\n```json\n{"status": "success", "summary": "Found it."}\n```'
    result = await result_of(council, server, Turn(text), role="scout")
    assert (result.status, result.summary, len(server.requests)) == ("success", "Found it.", 1)


@BOTH_FORMATS
@pytest.mark.parametrize(
    ("turns", "status", "summary"),
    [
        ([Turn("It is in calc.py."), Turn("Done.")], "partial", "It is in calc.py.\n\nDone."),
        ([Turn("It is in calc.py."), call("finish", status="success")], "success", "It is in"),
        ([Turn("")], "partial", "without a word"),
    ],
)
async def test_plain_words_get_one_reminder_and_are_kept(
    council, server, model, turns, status, summary
):
    result = await result_of(council, server, *turns, role="scout", model=model)
    assert (result.status, len(server.requests)) == (status, 2)
    assert summary in result.summary
    assert result.risks == (["This answer is incomplete."] if status == "partial" else None)


async def test_success_claimed_beside_a_failed_call_is_sent_back_once(council, server):
    result = await result_of(
        council,
        server,
        Turn("", [bash("false"), finish(), FIX]),
        Turn("", [bash("false"), finish("Sure."), bash("touch late")]),
    )
    assert "A call in this turn failed" in server.requests[1].results[1]
    assert (result.summary, result.files_changed) == ("Sure.", ["calc.py"])


async def test_a_stop_with_only_filler_is_sent_back_once(council, server):
    stop = call("report_and_stop", reason="No spec", recommendedNextAction="Ask", findings=["N/A"])
    result = await result_of(council, server, stop)
    metadata = result.execution_metadata
    assert (result.status, result.summary) == ("partial", "[Task stopped by expert] No spec")
    assert (metadata.failure_type, metadata.stopped_by_expert) == ("missing_context", True)
    assert (result.findings, metadata.tool_calls, len(server.requests)) == (None, 0, 2)


async def test_the_reasoning_level_reaches_the_model(council, server, roster):
    data = json.loads(roster.read_text())
    data["members"][0]["reasoning"] = True
    roster.write_text(json.dumps(data))
    await result_of(council, server, finish(), model="open/small", reasoning_level="HIGH")
    assert server.requests[0].body["reasoning_effort"] == "high"


async def test_a_provider_that_fails_midway_costs_no_work(council, server):
    def refuse(request):
        raise RefusalError("Insufficient balance", 402)

    result = await result_of(council, server, Turn("Halfway there.", [FIX]), refuse)
    assert (result.status, result.execution_metadata.failure_type) == ("failed", "provider_error")
    assert result.summary.startswith("[Failure]")
    assert "Halfway there." in result.summary
    assert result.files_changed == ["calc.py"]
    assert result.execution_metadata.usage.output_tokens > 0


async def test_a_wrong_key_is_named_but_not_shown(council, server):
    server.key = "another-key-entirely"
    result = await result_of(council, server, finish())
    assert result.status == "failed"
    assert "api_key" in result.summary
    assert KEY not in result.to_json()


async def test_a_dead_endpoint_is_named(council, server, roster):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        address = f"127.0.0.1:{closed.getsockname()[1]}"
    roster.write_text(roster.read_text().replace(server.url, f"http://{address}"))
    result = await result_of(council, server, finish())
    assert (result.status, result.execution_metadata.failure_type) == ("failed", "provider_error")
    assert address in result.summary


@pytest.mark.parametrize(("is_git", "says"), [(False, "git init"), (True, "no commits")])
async def test_without_a_commit_only_readers_sit(tmp_path, server, roster, is_git, says):
    folder = Repo.create(tmp_path / "new") if is_git else Repo(tmp_path / "new")
    folder.write({"calc.py": CALC})
    async with Council(folder.path) as council:
        with pytest.raises(CouncilError, match=says):
            await council.run(JobRequest(task="Fix add"))
        refused = await result_of(council, server, FIX)
        assert (refused.status, says in refused.summary, server.requests) == ("failed", True, [])
        assert refused.execution_metadata.attempts == 0
        read = await result_of(council, server, READ, finish(), role="scout")
        assert (read.status, server.requests[-1].results) == ("success", [CALC_AS_READ])


async def test_an_assignment_that_cannot_start_fails_on_record(council, server):
    for fields, says in [({"model": "open/none"}, "open/small"), ({"workspace": ".."}, "inside")]:
        result = await result_of(council, server, finish(), **fields)
        assert (result.status, says in result.summary) == ("failed", True)
        assert council.runs.get(result.execution_metadata.execution_id).result == result
    assert server.requests == []
