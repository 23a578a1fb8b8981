import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core.agents.builtin.loop import MAX_UNREAD_CALLS
from council_tui.core.agents.builtin.text_calls import calls_in_text
from council_tui.demo.stand_in.turns import Turn, call
from tests.support.experts import CALC_AS_READ, bash, question_of, result_of, start
from tests.support.repos import CALC
from tests.support.scripts import FIX, finish

TOOLS = ["read", "bash", "edit", "write", "finish"]
ARGUMENTS = '{"path": "calc.py"}'
JSON = f'{{"name": "read", "arguments": {ARGUMENTS}}}'
MARKED = [
    f"<tool_call>\n{JSON}\n</tool_call>",
    f"<tool_call>{JSON}",
    "<tool_call>\n<function=read>\n<parameter=path>\ncalc.py\n</parameter>\n</function>\n</tool_call>",
    f"<function=read>{ARGUMENTS}</function>",
    '<function_calls>\n<invoke name="read">\n<parameter name="path">calc.py</parameter>\n'
    "</invoke>\n</function_calls>",
    '<｜DSML｜function_calls>\n<｜DSML｜invoke name="read">\n<｜DSML｜parameter name="path" '
    'string="true">calc.py</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜function_calls>',
    "<tool_call>read\n<arg_key>path</arg_key>\n<arg_value>calc.py</arg_value>\n</tool_call>",
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read\n"
    f"```json\n{ARGUMENTS}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    f"<｜tool▁call▁begin｜>read<｜tool▁sep｜>{ARGUMENTS}<｜tool▁call▁end｜>",
    "<|tool_calls_section_begin|><|tool_call_begin|>functions.read:0<|tool_call_argument_begin|>"
    f"{ARGUMENTS}<|tool_call_end|><|tool_calls_section_end|>",
    f"[TOOL_CALLS] [{JSON}]",
    f"[TOOL_CALLS]read[ARGS]{ARGUMENTS}",
    f"<|channel|>commentary to=functions.read <|constrain|>json<|message|>{ARGUMENTS}<|call|>",
    f'<|python_tag|>{{"name": "read", "parameters": {ARGUMENTS}}}',
]
PLAIN = [
    JSON,
    f"```json\n{JSON}\n```",
    f"```xml\n{MARKED[0]}\n```",
    json.dumps({"tool_calls": [{"function": {"name": "read", "arguments": ARGUMENTS}}]}),
    '{"tool": "read", "path": "calc.py"}',
    "{'name': 'read', 'args': {'path': 'calc.py'}}",
    '[read(path="calc.py")]',
]
CALLED = ("read", {"path": "calc.py"})


@pytest.mark.parametrize("text", MARKED + PLAIN)
def test_a_call_in_text_is_understood(text):
    assert calls_in_text(text, TOOLS).calls == [CALLED]
    if text in MARKED:
        found = calls_in_text(f"Let me look.\n{text}\n{text}", TOOLS)
        assert (found.prose, found.calls) == ("Let me look.", [CALLED, CALLED])


@pytest.mark.parametrize(
    "text",
    [
        f"{MARKED[0]}\nIt says that all is well.",
        f"For example:\n```\n{MARKED[0]}\n```",
        f"I will run:\n```json\n{JSON}\n```",
        f"{MARKED[0]}\n<tool_call>{JSON[:-9]}",
        "<function=write>\n<parameter=path>\na\n</parameter>\n<parameter=content>\nhal",
        '<tool_call>{"name": "read", "arguments": {"limit": 1e999}}</tool_call>',
        "<tool_call>\nread calc.py\n</tool_call>",
        "<read>\n<path>calc.py</path>\n</read>",
        f"Action: read\nAction Input: {ARGUMENTS}",
        'Next:\nbash(command="ls")',
        'Done.\n{"name": "finish", "arguments": {"status": "success"}}',
    ],
)
def test_a_doubtful_call_is_noticed_but_not_run(text):
    assert calls_in_text(text, TOOLS).calls == []


@pytest.mark.parametrize(
    "text",
    [
        "The parser looks for `<tool_call>{` and `<function=read>`, then calls read(path).",
        '{"name": "calc", "version": "1.0"}',
        'print(end="")',
        json.dumps({"status": "success", "summary": MARKED[2]}),
    ],
)
def test_talk_about_calls_is_no_call(text):
    assert calls_in_text(text, TOOLS) is None


@given(st.text(max_size=30) | st.sampled_from(MARKED), st.sampled_from(MARKED + PLAIN), st.data())
def test_content_stays_content_and_half_a_call_is_never_run(content, text, data):
    arguments = {"path": "a", "content": content}
    whole = f"<tool_call>{json.dumps({'name': 'write', 'arguments': arguments})}</tool_call>"
    assert calls_in_text(whole, TOOLS).calls == [("write", arguments)]
    found = calls_in_text(text[: data.draw(st.integers(0, len(text)))], TOOLS)
    assert found is None or found.calls in ([], [CALLED])


@pytest.mark.parametrize("model", ["open/small", "claude/large"])
async def test_a_model_that_only_writes_its_calls_gets_its_work_done(council, server, model):
    edit = (
        "<function=edit>\n<parameter=path>\ncalc.py\n</parameter>\n<parameter=edits>\n"
        '[{"old_text": "a - b", "new_text": "a + b"}]\n</parameter>\n</function>'
    )
    done = 'Fixed.\n<tool_call>{"name": "finish", "arguments": {"status": "success"}}</tool_call>'
    result = await result_of(council, server, *map(Turn, (MARKED[0], edit, done)), model=model)
    assert server.requests[-1].results == [CALC_AS_READ, "Edited calc.py."]
    assert (result.status, result.summary, result.files_changed) == (
        "success",
        "Fixed.",
        ["calc.py"],
    )


async def test_a_call_in_text_gives_a_reader_no_more_tools(council, server, repo):
    write = Turn('<function=write>{"path": "calc.py", "content": ""}</function>')
    await result_of(council, server, write, finish(), role="scout")
    assert "cannot use write" in server.requests[-1].results[0] and repo.read("calc.py") == CALC


async def test_a_call_that_cannot_be_run_is_never_the_result(council, server):
    broken = Turn('<tool_call>{"name": "finish", "arguments": {"status": "success"}, oops')
    result = await result_of(council, server, broken, broken, FIX, broken)
    assert "written as text" in server.requests[1].said[1]
    assert len(server.requests) == 3 + MAX_UNREAD_CALLS
    assert (result.status, result.execution_metadata.failure_type) == ("failed", "tool_call_error")
    assert "oops" not in result.summary


async def test_only_stalls_in_a_row_end_a_run(council, server):
    def script(*turns):
        # An empty reply is not sent back to the model, so it cannot count its own turns.
        rest = iter(turns)
        return lambda request: next(rest)

    empty, look = Turn(""), call("read", path="calc.py")
    turns = empty, look, Turn("Now the fix."), FIX, empty, bash("false"), empty, finish()
    assert (await result_of(council, server, script(*turns))).status == "success"
    # The same call with the same result is no progress.
    result = await result_of(council, server, script(look, empty, look, empty, finish()))
    assert result.status == "partial"


async def test_an_unknown_argument_stops_any_call(council, server):
    calls = [
        bash("touch made", cwd="src"),
        call("write", path="made", content="x", append=True),
        call("read", path="calc.py", file_path="README.md"),
        call("request_tool", tool="git_history", scope="always"),
        call("request_decision", question="?", options=["a", {"label": "b", "default": True}]),
        call("report_and_stop", reason="No", recommendedNextAction="Ask", risks=["Much"], why="x"),
        finish(issues=["A leak"]),
    ]
    result = await result_of(council, server, Turn("", calls), finish(issues=["A leak"]))
    named = (
        "cwd",
        "append",
        "path: It is given twice",
        "scope",
        "options.1.default",
        "why",
        "issues",
    )
    for name, answer in zip(named, server.requests[1].results, strict=True):
        assert name in answer and "takes: " in answer
    assert (result.files_changed, result.findings) == ([], ['issues: ["A leak"]'])


async def test_other_spellings_and_json_strings_are_understood(council, server, repo):
    repo.write({"pkg/AGENTS.md": "RULE"})
    edits = json.dumps([json.dumps({"oldText": "a - b", "new_string": "a + b"})])
    handle = await start(
        council,
        server,
        call("edit", file_path="calc.py", edits=edits, description="The sign", dry_run=None),
        call("write", filePath="pkg/a", content="[1]"),
        finish(
            findings='["One", "Two"]',
            risks="[Minor] Three",
            tests="[{'command': 'pytest', 'status': 'passed', 'exit_code': 0}]",
            recommended_next_action="Merge",
        ),
    )
    result = await handle
    assert result.files_changed == ["calc.py", "pkg/a"] and "RULE" in server.requests[-1].said[1]
    assert (result.findings, result.risks[-1]) == (["One", "Two"], "[Minor] Three")
    assert (result.tests[0].exit_code, result.recommended_next_action) == (0, "Merge")
    stop = call("report_and_stop", reason="No", recommendedNextAction="Ask", findings='["Found"]')
    assert (await result_of(council, server, stop)).findings == ["Found"]
    handle = await start(
        council, server, call("request_decision", question="?", options='["a", "b"]')
    )
    options = (await question_of(council, handle.id)).request.options
    assert [option.label for option in options] == ["a", "b"]


async def test_an_unreadable_finish_is_sent_back_and_never_counts_as_approval(council, server):
    unclear = finish(verdict="request_changes", findings='["Cut of')
    result = await result_of(council, server, unclear, role="reviewer")
    (answer,) = server.requests[1].results
    assert "approve or reject" in answer and "not valid JSON" in answer
    assert (result.status, result.findings) == ("partial", ['["Cut of'])
    assert "Its verdict is unclear: request_changes" in result.risks


async def test_a_searchs_row_shows_its_pattern(council, server):
    searches = [call("grep", pattern="def", path="src", glob="*.py"), call("grep", pattern=".")]
    handle = await start(council, server, Turn("", searches), finish(), role="scout")
    await handle
    events = council.runs.transcript(handle.id).read()
    assert [e.args_summary for e in events if e.kind == "tool_started"] == ["def in src *.py", "."]


@pytest.mark.parametrize("role", ["implementation-worker", "debugger"])
async def test_a_writers_prompt_and_schemas_stay_small(council, server, role):
    await result_of(council, server, finish(), role=role, model="open/small", check="pytest -q")
    request = server.requests[0]
    size = len(request.system.encode()) + len(json.dumps(request.body["tools"]).encode())
    assert size < 6000
