"""A project and scripted models whose output is the same on every machine."""

import json

from tests.support import panels
from tests.support.contests import WRONG
from tests.support.scripts import ASK, FIX, Turn, billed, call, capable, finish, in_order
from tests.support.settings import configure, save, set_policy

CHECK = "sh tests/test_add.sh"
TASK = "Fix the sign in add()"
_READ = Turn("I will read it first.", [call("read", path="calc.py")])
_NOTE = call("write", path="NOTES.md", content="add() adds.\n")
_CALIBRATION = ("door code", "mail port", "owner", "add up", "build.sh", "check.sh")


def arrange(repo, roster, server):
    repo.commit("A test", {"tests/test_add.sh": "grep 'a + b' calc.py || ! echo 'add is wrong'\n"})
    data = json.loads(roster.read_text())
    # `billed` speaks only Chat Completions.
    data["providers"]["claude"] = data["providers"]["open"]
    roster.write_text(json.dumps(data))
    recording = {"expertWindow": "interactive", "contentStream": "transcript"}
    # Which sandbox there is, and what it warns of, depends on the machine.
    configure(security={"sandbox": "off", "observability": recording | {"redactToolArgs": False}})
    configure(budget={"dailyUsd": 5})
    set_policy(providers={"open": {"maxConcurrency": 4, "dailyTokenCap": 1_000_000}})
    cheap = {"name": "cheap", "roles": {"implementation-worker": ["open/small"]}}
    save("council-compositions.json", {"version": 1, "compositions": [cheap]})
    # The stand-in would count the prompt's bytes, which depend on the length of paths.
    server.script = lambda request: billed(_turn(request), 1000, 100)(request)


def _turn(request):
    if not request.tools:
        return _statement(request)
    task = request.said[0]
    if "Write a note" in (request.orders or task):
        turns = [_NOTE, finish("The note is written.")]
    elif "Ask me" in task:
        turns = [ASK, finish("I have my answer.")]
    elif TASK not in task and any(words in task for words in _CALIBRATION):
        return capable(request)
    elif "edit" in request.tools:
        is_wrong = request.model == "small" and "tricky" in task
        turns = [_READ, WRONG if is_wrong else FIX, finish("add() now adds.")]
    elif TASK in task:
        turns = [finish("The sign in add is right.", verdict="approve")]
    else:
        turns = [_READ, finish("It is in calc.py.", findings=["add() subtracts."])]
    return in_order(*turns)(request)


def _statement(request):
    if "Sum this up" in request.said[-1]:
        return Turn("Agreed: little. Dissent: [B] wants tabs.")
    view = {"small": "spaces", "large": "tabs"}[request.model]
    return Turn(f"I say {view}, take {panels.round_of(request)}.")
