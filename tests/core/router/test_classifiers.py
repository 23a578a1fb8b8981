import json
import math

import pytest

from council_tui.core.router.classifiers.llama_cpp import probability_of_b
from tests.support.experts import result_of, start
from tests.support.routers import set_router, system_one
from tests.support.scripts import finish
from tests.support.settings import data_file, set_policy
from tests.support.waiting import until

RECORDED = {"diagnostics": {"record": True}}


async def classification(council, server):
    """The classifier's status and p, in a task that has to succeed whatever they are."""
    result = await result_of(council, server, finish(), role="scout", model="jev/auto")
    [log] = data_file("workspaces").glob("*/router/diagnostics.jsonl")
    row = json.loads(log.read_text().splitlines()[-2])
    has_failed = row["classifierStatus"] in ("timeout", "error", "invalid-answer")
    assert result.status == "success" and ("its classifier" in str(result.risks)) == has_failed
    return row["classifierStatus"], row.get("probability")


async def test_the_hosted_services(judge, council, server, roster):
    odds = [{"value": "standard", "probability": 0.2}, {"value": "complex", "probability": 0.8}]
    decided = {"answers": [{"name": "complexity", "type": "choice", "probabilities": odds}]}
    wrapped = {"success": True, "result": {"state": "Completed", "result": system_one(0.8)}}
    cloudflare = "cloudflare-workers-ai-system-one"
    cases = [
        ("typesafe-system-one", "/v1/systemone", system_one(0.8), "classified"),
        (cloudflare, "/ai", {"success": True, "result": system_one(0.8)}, "classified"),
        (cloudflare, "/ai/run", wrapped, "classified"),
        (cloudflare, "/ai", wrapped | {"success": False}, "error"),
        (cloudflare, "/ai", {"result": wrapped["result"] | {"state": "Queued"}}, "error"),
        ("openai-decisions", "/v1", decided, "classified"),
        (
            "openai-decisions",
            "/v1",
            {"answers": [{"name": "complexity", "type": "refusal"}]},
            "error",
        ),
    ]
    for api, path, reply, status in cases:
        set_router(roster, server, judge, api, path, **RECORDED)
        judge.reply = lambda *_, reply=reply: reply
        assert await classification(council, server) == (
            status,
            0.8 if status == "classified" else None,
        )
    paths, bodies = zip(*judge.asked, strict=True)
    assert paths == ("/v1/systemone", *["/ai/run"] * 4, *["/v1/decisions"] * 2)
    state, questions = bodies[0]["state"], bodies[0]["questions"]
    assert list(questions["complexity"]["criteria"]) == ["standard", "complex"]
    assert bodies[1] == {"model": "j", "input": {"state": state, "questions": questions}}
    assert json.loads(bodies[5]["input"]) == state
    usage = await council.router.usage()
    assert (usage.calls, usage.missing_usage_calls, usage.cost, usage.known_cost) == (
        7,
        2,
        "unknown",
        0.0005,
    )


async def test_llama_cpp_looks_deeper_for_a_missing_letter(judge, council, server, roster):
    def llama(path, body):
        if path == "/tokenize":
            return {"tokens": [{"id": ord(each)} for each in body["content"]]}
        if path == "/apply-template":
            return {"prompt": body["messages"][1]["content"] + "<think>"}
        tops = [{"id": 66, "logprob": -0.5}, *[{"id": 65, "logprob": -2}] * (body["n_probs"] > 256)]
        return {"completion_probabilities": [{"top_logprobs": tops}]}

    named = {"provider": "judge", "id": "j", "temperature": 2}
    set_router(roster, server, judge, "llama-cpp-classify", classifier=named, **RECORDED)
    judge.reply = llama
    assert await classification(council, server) == ("classified", pytest.approx(0.6792, abs=5e-5))
    last = judge.asked[-1][1]
    assert last["n_probs"] == 4096 and last["prompt"].endswith("<think></think>")
    assert last["prompt"].count('"current":"Fix add"') == 2 and probability_of_b(-1, -1e30, 1) == 0


async def test_a_chat_model_gives_the_odds_of_a_letter_or_else_a_number(
    judge, council, server, roster
):
    def chat(content, **odds):
        tops = [{"token": f" {name}", "logprob": math.log(p)} for name, p in odds.items()]
        choice = {
            "message": {"content": content},
            "logprobs": {"content": [{"top_logprobs": tops}]},
        }
        return lambda *_: {"choices": [choice]}

    set_router(roster, server, judge, None, **RECORDED)
    judge.reply = chat("B", A=0.2, B=0.6, C=0.2)
    assert await classification(council, server) == ("classified", pytest.approx(0.75))
    for said, expected in (("<think>2</think>About 30%.", 0.3), ("0.2 or 0.9", None), ("7", None)):
        judge.reply = chat(said)
        assert await classification(council, server) == (
            "classified" if expected else "invalid-answer",
            expected,
        )


async def test_a_bad_classifier_never_fails_or_holds_up_a_task(judge, council, server, roster):
    set_router(roster, server, judge, adaptive={"decisionTimeoutMs": 500}, **RECORDED)
    replies = [(system_one(p), "invalid-answer") for p in (1.5, "0.5", True, None, math.nan)]
    replies += [((500, b"No"), "error"), ((200, b"<html>"), "error"), ([], "error"), ({}, "error")]
    for reply, status in replies:
        judge.reply = lambda *_, reply=reply: reply
        assert await classification(council, server) == (status, None)
    judge.reply = lambda *_: judge.closing.wait()
    assert await classification(council, server) == ("timeout", None)
    assert len(judge.asked) == len(replies) + 1

    set_policy(system={"deny": ["judge"]})
    assert await classification(council, server) == ("missing-classifier", None)
    set_router(roster, server, judge, classifier={"provider": "typesafe"}, **RECORDED)
    assert await classification(council, server) == ("missing-classifier", None)
    set_router(roster, server, judge, classifier=None, **RECORDED)
    assert await classification(council, server) == ("disabled", None)
    assert len(judge.asked) == len(replies) + 1 and {each.model for each in server.requests} == {
        "mid"
    }


async def test_an_abort_during_the_call_saves_no_state(judge, council, server):
    judge.reply = lambda *_: judge.closing.wait()
    handle = await start(council, server, finish(), role="scout", model="jev/auto")
    await until(lambda: judge.asked)
    assert (await council.router.usage()).pending_calls == 1
    await council.runs.abort(handle.id)
    assert (await handle).status == "aborted" and council.runs.get(handle.id).router_state is None
    assert (await council.router.usage()).pending_calls == 0 and server.requests == []


async def test_a_call_costs_no_more_than_it_could_and_a_late_one_something(
    judge, council, server, roster
):
    set_router(roster, server, judge, adaptive={"decisionTimeoutMs": 500})
    nonsense = {"usage": {"input_tokens": 10**9}}
    for reply in (lambda *_: nonsense, lambda *_: judge.closing.wait()):
        judge.reply = reply
        result = await result_of(council, server, finish(), role="scout", model="jev/auto")
        assert 0 < result.execution_metadata.cost_by_model[0].cost_usd < 0.01
