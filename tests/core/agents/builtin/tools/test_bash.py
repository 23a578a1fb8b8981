import asyncio
import os
import sys
import threading

import pytest

from council_tui.core.store.shield import to_completion
from council_tui.core.workspace.commands import launcher, output
from tests.conftest import KEY
from tests.support.awkward import is_running
from tests.support.waiting import until

CHILD = 'sleep 600 & echo $! > "$HOME/pid"'


async def test_output_and_exit_code_come_back(use, repo):
    for command, text, ok in [
        ("pwd", f"{repo.path}\n[exit code 0]", True),
        ("echo out; echo 错 >&2; exit 3", "out\n错\n[exit code 3]", False),
        (r"printf '\377'", "\ufffd\n[exit code 0]", True),
        (r"printf '\033[31mred\033[0m'", "red\n[exit code 0]", True),
        ("kill -9 $$", "[exit code 137]", False),
        ("cat; read answer", "[exit code 1]", False),
    ]:
        outcome = await use("bash", command=command)
        assert (outcome.text, outcome.ok) == (text, ok)
    assert "could not be started" in (await use("bash", command="echo \0")).text


async def test_a_command_has_a_session_of_its_own(use):
    outcome = await use("bash", command=f"{sys.executable} -c 'import os; print(os.getsid(0))'")
    assert int(outcome.text.split()[0]) != os.getsid(0)


async def test_the_time_limit_ends_even_children_that_ignore_it(use, home, monkeypatch):
    monkeypatch.setattr(launcher, "GRACE_SECONDS", 0.1)
    outcome = await use("bash", command=f"trap '' TERM; echo so far; {CHILD}; wait", timeout=1)
    assert (outcome.ok, outcome.text) == (False, "so far\n[The command timed out after 1 s.]")
    pid = int((home / "pid").read_text())
    await until(lambda: not is_running(pid))


async def test_a_background_child_does_not_hold_up_the_call(use, home):
    outcome = await use("bash", command=CHILD)
    assert outcome.ok and "Something is still running" in outcome.text
    assert is_running(int((home / "pid").read_text()))


async def test_long_output_keeps_its_ends_and_the_rest_can_be_read(use, repo):
    repo.write({"key": KEY})
    text = (await use("bash", command="seq 100000; cat key; echo; seq 100001 200000")).text
    assert text.startswith("1\n2\n") and "\n200000\n[exit code 0]\n" in text
    assert "bytes omitted" in text and len(text) < 25_000
    log = text.rpartition("read or grep ")[2].removesuffix("]")
    page = (await use("read", path=log, offset=100_000, limit=3)).text
    assert [line.split()[-1] for line in page.splitlines()[:3]] == [
        "100000",
        "[redacted]",
        "100001",
    ]
    assert "123456" in (await use("grep", path=log, pattern="^123456$")).text
    assert not (await use("write", path=log, content="")).ok
    assert "read or grep" not in (await use("bash", command="seq 10")).text


async def test_a_shell_that_is_killed_says_so_and_starts_again(use):
    assert "The shell was killed" in (await use("bash", command="kill -9 $PPID")).text
    assert (await use("bash", command="echo again")).text == "again\n[exit code 0]"


async def test_endless_output_is_stopped(use, monkeypatch):
    monkeypatch.setattr(output, "MAX_OUTPUT_BYTES", 1_000_000)
    outcome = await use("bash", command="yes")
    assert (outcome.ok, "was stopped after printing" in outcome.text) == (False, True)


async def test_keys_are_not_inherited_and_not_printed(tools_at, repo, monkeypatch):
    variables = {"SOME_API_KEY": "short", "URL": f"https://u:{KEY}@host", "HARMLESS": "kept"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    repo.write({"key": KEY})
    use = tools_at(repo.path)
    shown = await use("bash", command='echo "[$SOME_API_KEY] [$URL] [$HARMLESS]"')
    assert shown.text.startswith("[] [] [kept]")
    in_halves = await use("bash", command="head -c 10 key; sleep 0.1; tail -c +11 key")
    assert in_halves.text.startswith("[redacted]\n")


async def test_blocking_work_is_waited_for_however_often_it_is_cancelled():
    begun, allowed = threading.Event(), threading.Event()
    task = asyncio.create_task(to_completion(lambda: (begun.set(), allowed.wait(30))))
    await until(begun.is_set)
    for _ in range(3):
        task.cancel()
        await asyncio.sleep(0.01)
    assert not task.done()
    allowed.set()
    with pytest.raises(asyncio.CancelledError):
        await task
