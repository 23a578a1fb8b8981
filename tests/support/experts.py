"""Running one scripted expert through the whole library."""

import asyncio
import subprocess
import sys
import threading
from contextlib import asynccontextmanager
from pathlib import Path

from council_tui.core import Assignment
from council_tui.demo.stand_in.turns import Call, Turn, call
from tests.support.scripts import finish, in_order
from tests.support.waiting import until

WORKER = "implementation-worker"
CALC_AS_READ = "1\tdef add(a, b):\n2\t    return a - b"
# It does not end. Its child is named after the test's folder, to be found from outside a sandbox.
HANG = """sh -c 'sleep 600; :' "$GIT_CEILING_DIRECTORIES/home/hanging" & wait"""


def bash(command, **more):
    return call("bash", command=command, **more)


async def start(council, server, *turns, role=WORKER, task="Fix add", **fields):
    server.script = in_order(*turns)
    return await council.delegate(Assignment(role=role, task=task, **fields))


async def result_of(council, server, *turns, **fields):
    return await (await start(council, server, *turns, **fields))


async def change_by(council, server, *calls, **fields):
    """The id of a writer that made these calls and finished."""
    result = await result_of(council, server, Turn("", [*calls, finish("Fixed it.")]), **fields)
    assert result.execution_metadata.tool_errors == 0, server.requests[-1].results
    return result.execution_metadata.execution_id


async def question_of(council, id, round=1):
    def asked():
        pending = council.runs.get(id).pending_interaction
        return pending if pending and pending.round == round else None

    return await until(asked)


def processes_named(ending):
    listed = subprocess.run(["ps", "-Aww", "-o", "pid=,args="], capture_output=True).stdout
    lines = listed.decode(errors="replace").splitlines()
    return [int(line.split()[0]) for line in lines if line.endswith(ending)]


async def hanging_pid():
    """The child that HANG started."""
    return (await until(lambda: processes_named(f"{Path.home()}/hanging"), pause=0.1))[0]


class Gate:
    """A turn that the model is still thinking about until the test lets it through."""

    def __init__(self, turn):
        self._turn = Turn("", [turn]) if isinstance(turn, Call) else turn
        self._reached, self._opened = threading.Event(), threading.Event()

    def __call__(self, request):
        self._reached.set()
        self._opened.wait(30)
        return self._turn

    async def reached(self):
        await until(self._reached.is_set)

    def open(self):
        self._opened.set()


@asynccontextmanager
async def another_process(repo, body):
    """Runs `body` with a `council` of its own in the same workspace."""
    program = (
        "import asyncio\nfrom council_tui.core import *\n"
        f"async def main():\n    async with Council() as council:\n        {body}\n"
        "asyncio.run(main())"
    )
    root = str(Path(__file__).parents[2])
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", f"import sys; sys.path.insert(0, {root!r})\n{program}"),
        cwd=repo.path,
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.communicate()
