"""Four models, and a project whose one test fails, for races and ladders."""

import json

from council_tui.demo.stand_in.turns import Turn, call
from tests.support.scripts import finish, in_order

CHECK = "sh tests/test_add.sh"
WRONG = call("edit", path="calc.py", old_text="a - b", new_text="a * b")
CHEAT = call("write", path="tests/test_add.sh", content="true\n")
UGLY = call("edit", path="calc.py", old_text="a - b", new_text="a + b  # hack")
# In rising price and strength.
MODELS = {"tiny": ("fast", 0.1), "small": ("standard", 0.5), "mid": ("standard", 1)}
MODELS |= {"large": ("strong", 3)}


def arrange(repo, roster, server, **moves):
    """Each model makes its move as a writer, and claims success. A judge rejects a hack."""
    repo.commit("A test", {"tests/test_add.sh": "grep 'a + b' calc.py || ! echo 'add is wrong'\n"})
    data = json.loads(roster.read_text())
    data["members"] = [
        {"id": name, "provider": "claude" if name == "large" else "open", "model": name}
        | {"tier": tier, "context_window": 200_000, "price": {"input": price, "output": price}}
        for name, (tier, price) in MODELS.items()
        if name in moves
    ]
    roster.write_text(json.dumps(data))
    server.models[:] = MODELS

    def script(request):
        if "edit" in request.tools:
            return in_order(moves[request.model], finish(f"I am {request.model}. All pass."))(
                request
            )
        is_hack = "# hack" in request.said[0]
        said = "That is a hack." if is_hack else "It is right."
        return Turn("", [finish(said, verdict="reject" if is_hack else "approve")])

    server.script = script


def briefs(server, *, writers):
    """The first request of each writer, or of each other expert."""
    return [r for r in server.requests if not r.turn and ("edit" in r.tools) == writers]
