import os
import subprocess
import sys

import pytest

from council_tui.core.domain.runs import Run
from council_tui.core.store.paths import locate
from council_tui.core.store.store import Store


@pytest.fixture
def store():
    return Store(locate(os.environ), os.environ)


@pytest.fixture
def run():
    return Run(
        id="exec_1",
        task="Add 加法",
        host="library",
        role="scout",
        model="open/small",
        timeout_ms=1000,
        workspace="project",
    )


@pytest.fixture
def other_process(run):
    """A process that owns `run` until it is killed."""
    program = (
        "import os, sys\n"
        "from council_tui.core.domain.runs import Run\n"
        "from council_tui.core.store.paths import locate\n"
        "from council_tui.core.store.store import Store\n"
        "owned = Store(locate(os.environ), {}).runs.claim(Run.model_validate_json(sys.argv[1]))\n"
        "print(flush=True)\n"
        "sys.stdin.read()\n"
    )
    command = [sys.executable, "-c", program, run.to_json()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        yield process
