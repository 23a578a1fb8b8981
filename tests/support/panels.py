"""A roster of debaters, and ways to talk to the MCP server."""

import json
import os
import re
import sys
from contextlib import asynccontextmanager

from council_tui.demo.stand_in.turns import Raw, Turn

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(64))
# Each name, label, model and weight is a string that no prompt would hold by chance.
MEMBERS = {
    "ash": {"label": "Ashen Oracle", "provider": "open", "model": "m-ash", "weight": 7.25},
    "birch": {"label": "Birch Sage", "provider": "claude", "model": "m-birch"},
    "cedar": {"label": "Cedar Seer", "provider": "open", "model": "m-cedar"},
}
_VIEWS = {"m-ash": "tabs", "m-birch": "spaces", "m-cedar": "either"}


def seat(roster, server, *ids, **changes):
    """Put these members on the roster. A keyword sets more fields of the member with that id."""
    price = {"price": {"input": 1, "output": 2}}
    members = [{"id": id} | price | MEMBERS[id] | changes.get(id, {}) for id in ids or MEMBERS]
    roster.write_text(json.dumps(json.loads(roster.read_text()) | {"members": members}))
    server.models, server.script = [*_VIEWS], debating


def round_of(request):
    found = re.search(r"round (\d+) begins|ROUND-(\d+) ANSWER", request.said[-1])
    return 1 if not found else int(found[1]) if found[1] else int(found[2]) + 1


def is_objection(request):
    return "strongest honest objection" in request.said[-1]


def debating(request):
    if "Sum this up" in request.said[-1]:
        return Turn("Agreed: little. Dissent: [B] wants spaces. Changed their mind: nobody.")
    view = "an objection" if is_objection(request) else _VIEWS[request.model]
    return Turn(f"<think>private musing</think>\nI say {view}, take {round_of(request)}.")


def except_for(model, script):
    return lambda request: (script if request.model == model else debating)(request)


def prompts_to(server, model):
    return [r.said[-1] for r in server.requests if r.model == model and not is_objection(r)]


class Stall:
    """A reply that begins and never ends. It counts the clients that hang up on it."""

    def __init__(self, server):
        self._server, self.begun, self.hung_up = server, 0, 0

    def __call__(self, request):
        def chunks():
            self.begun += 1
            try:
                while not self._server.closing.wait(0.01):
                    yield b": still here\n\n"
            finally:
                self.hung_up += 1

        return Raw(chunks())


@asynccontextmanager
async def in_process(council):
    """The SDK's client on the real server, without a process's start-up time."""
    from mcp import Client

    from council_tui.mcp.server import CouncilServer
    from council_tui.mcp.workspaces import Workspaces

    workspaces = Workspaces(lambda *_: council, named=str(council.workspace))
    async with Client(CouncilServer(workspaces, "all")) as client:
        yield client


def over_stdio(*flags, **options):
    from mcp import Client, StdioServerParameters

    words = ["-m", "council_tui", "mcp", *flags]
    start = StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))
    return Client(start, **options)


def start_http(cli, *flags):
    """The process, and the URL that it announces."""
    process = cli.start("mcp", "--http", "--port", "0", *flags, bufsize=0)
    while not (url := re.search(rb"http://\S+", line := process.stderr.readline())):
        assert line, "the server ended"
    return process, url[0].decode()


async def text_of(client, tool, progress=None, **arguments):
    result = await client.call_tool(tool, arguments, progress_callback=progress)
    [block] = result.content
    assert not result.is_error, block.text
    return block.text
