"""Jobs of several rounds."""

import json

from council_tui.core import Answer, FollowUp, JobRequest
from council_tui.demo.stand_in.turns import Turn, call
from tests.support.scripts import finish
from tests.support.waiting import until

TASK = "Fix the sign in add"
CHECK = "grep 'a + b' calc.py || ! echo 'add is still wrong'"
BREAK = call("edit", path="calc.py", old_text="a - b", new_text="a * b")
MEND = call("edit", path="calc.py", old_text="a * b", new_text="a + b")
LOOK = call("read", path="calc.py")
APPROVE = finish("It is right.", verdict="approve")


def note(name):
    return call("write", path=name, content=f"{name}\n")


def role_of(request):
    """From the first words of its system prompt."""
    opening = request.system.partition(".")[0]
    names = ("planner", "scout", "verifier", "reviewer", "architect", "question", "tester")
    return next((name for name in names if name in opening), "writer")


def cast(**scripts):
    """A script for each role. Any other approves."""
    return lambda request: scripts.get(role_of(request), lambda _: Turn("", [APPROVE]))(request)


def sent_to(server, role):
    return [request for request in server.requests if role_of(request) == role]


def balanced(task=TASK, **fields):
    """A request for a fixed team, with a verifier, whatever is known of the models."""
    return JobRequest(task=task, **{"cost_policy": "balanced"} | fields)


async def job_of(council, task=TASK, **fields):
    return await (await council.run(balanced(task, **fields)))


async def follow(council, id, text="Go on", **fields):
    """The run of the follow-up's last round."""
    result = await (await council.follow_up(id, FollowUp(instructions=text, **fields)))
    return council.runs.get(result.execution_metadata.execution_id)


def seats_of(job):
    return [(each.role.rpartition("-")[2], each.status) for each in job.executions]


def ids_of(job):
    return [each.execution_metadata.execution_id for each in job.executions]


async def asking(council, job_id, round=1):
    """The run of that job whose question of that number is open."""

    def found():
        runs = map(council.runs.get, council.runs.job(job_id).execution_ids)
        return next(
            (r for r in runs if r.pending_interaction and r.pending_interaction.round == round),
            None,
        )

    return await until(found)


async def answer(council, job_id, round=1, **fields):
    run = await asking(council, job_id, round)
    reply = await council.runs.respond(run.id, Answer(kind="decision", **fields))
    assert reply.status == "resolved", reply
    return run


def edit_roster(roster, **fields):
    roster.write_text(json.dumps(json.loads(roster.read_text()) | fields))


def use_format(roster, provider, format, server):
    data = json.loads(roster.read_text())
    url = server.url if format == "anthropic" else f"{server.url}/v1"
    data["providers"][provider] |= {"format": format, "base_url": url}
    roster.write_text(json.dumps(data))


def cacheable(request):
    """What a provider compares with its cache: the request's parts, without their marks."""
    body = json.loads(json.dumps(request.body), object_hook=_without_marks)
    turns = body.get("messages") or body["input"]
    parts = [body["tools"], body.get("system"), body.get("instructions")]
    for turn in turns:
        blocks = turn.get("content")
        # Messages joins a tool's result and the next words in one turn.
        is_joined = "system" in body and isinstance(blocks, list)
        parts += [[turn["role"], each] for each in blocks] if is_joined else [turn]
    return parts


def _without_marks(fields):
    return {name: value for name, value in fields.items() if name != "cache_control"}
