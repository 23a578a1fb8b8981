import sys

import pytest

from council_tui.core import Council
from tests.support.experts import bash, result_of
from tests.support.scripts import FIX, finish
from tests.support.settings import configure


@pytest.mark.parametrize("way", ["confined", "landlocked", "unconfined"])
@pytest.mark.parametrize(
    ("limit", "command", "said"),
    [
        (
            "memoryMib",
            f"{sys.executable} -c \"import time; a = b'x' * 2**28; time.sleep(60)\"",
            "100 MiB of memory",
        ),
        ("processes", "for n in $(seq 150); do sleep 61.$$ & done; wait", "100 processes"),
        ("fileMib", "head -c 101M /dev/zero > $TMPDIR/large", "A file may have 100 MiB"),
    ],
    ids=["memory", "processes", "file"],
)
async def test_a_command_and_a_check_are_stopped_and_told_why(
    request, roster, server, repo, tmp_path, way, limit, command, said
):
    request.getfixturevalue(way)
    configure(security={"commandLimits": {limit: 100}})
    command = f"TMPDIR=${{TMPDIR:-{tmp_path}}}; {command}"
    async with Council(repo.path) as council:
        check = f"grep -q 'a + b' calc.py || exit 0; {command}"
        result = await result_of(
            council, server, bash(command), bash("echo on"), FIX, finish(), check=check
        )
    stopped, after, _ = server.requests[-1].results
    summary = result.execution_metadata.verification[0].summary
    assert all(said in each and f"commandLimits.{limit}" in each for each in (stopped, summary))
    assert after == "on\n[exit code 0]"
