"""Work in the background process: whose keys it has, what it outlives, and when it exits."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import council_tui
from council_tui.core import ConfigError, Council, CouncilError, FollowUp, JobRequest, NotFoundError
from tests.support.background import background_processes
from tests.support.command import KEY
from tests.support.experts import HANG, Gate, bash, hanging_pid, start
from tests.support.scripts import ASK, FIX, finish, in_order, in_rounds
from tests.support.settings import configure, data_file
from tests.support.threads import (
    BREAK,
    CHECK,
    LOOK,
    MEND,
    TASK,
    answer,
    asking,
    balanced,
    cast,
    follow,
    job_of,
    note,
    sent_to,
)
from tests.support.waiting import until


async def the_process():
    [process] = await until(background_processes)
    return process


async def none_is_left():
    await until(lambda: not background_processes(), pause=0.05)


async def test_a_detached_job_outlives_its_command_and_its_question_waits(cli, council, server):
    server.script = cast(writer=in_rounds([ASK, BREAK, finish()], [MEND, finish()]))
    id = (await asyncio.to_thread(cli.reply, "run", "--detach", "--check", CHECK, TASK))["id"]
    run = await asking(council, id)

    process = await the_process()
    assert process.terminal() is None and os.getpid() not in [p.pid for p in process.parents()]
    assert [each for each in process.net_connections("all") if each.status == "LISTEN"] == []
    assert run.pending_interaction.expires_at is None
    await asyncio.sleep(0.3)
    assert (council.runs.get(run.id).worked_ms, len(server.requests)) == (run.worked_ms, 1)

    await answer(council, id, choice="Tabs")
    job = await asyncio.to_thread(cli.reply, "wait", id)
    assert (job["status"], len(job["executions"])) == ("success", 2)
    await none_is_left()


async def test_each_job_has_its_own_shells_keys_and_tools_and_no_key_reaches_the_disk(
    cli, council, server, tmp_path, unconfined
):
    gate = Gate(finish())
    server.script = in_order(bash("which-shell > tool.txt; env > env.txt"), gate)
    ids = []
    for name in ("one", "two"):
        (tool := tmp_path / name / "which-shell").parent.mkdir()
        tool.write_text(f"#!/bin/sh\necho {name}\n")
        tool.chmod(0o755)
        shell = os.environ | {"PATH": f"{tool.parent}:{os.environ['PATH']}"}
        started = await asyncio.to_thread(cli, "--json", "run", "--detach", "Tidy", env=shell)
        ids.append(json.loads(started[1])["id"])
    wrong = os.environ | {"STAND_IN_KEY": "sk-another-shells-key"}
    started = await asyncio.to_thread(cli, "--json", "run", "--detach", "Tidy", env=wrong)
    refused = await council.runs.handle(json.loads(started[1])["id"])
    assert "The key was refused" in refused.executions[0].summary
    for process in background_processes():
        assert KEY not in repr((process.environ(), process.cmdline()))
    gate.open()

    for name, id in zip(("one", "two"), ids, strict=True):
        await council.runs.handle(id)
        assert f"+{name}\n".encode() in await council.changes.patch(id)
    await none_is_left()
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert KEY.encode() not in stored and b"sk-another" not in stored


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
async def test_a_job_whose_process_is_killed_resumes_from_its_last_turn(number, council, server):
    server.script = cast(writer=in_rounds([LOOK, FIX, bash(HANG)], [note("rest.txt"), finish()]))
    handle = await council.run(balanced(check=CHECK, detach=True))
    command = psutil.Process(await hanging_pid())
    await council.runs.steer(handle.id, "Mind the rest")
    (await the_process()).send_signal(number)
    assert (await handle).status == "failed"
    await none_is_left()
    await until(lambda: not command.is_running() or command.status() == "zombie")
    [lead] = (await council.recover()).interrupted

    run = await follow(council, handle.id, "Carry on", detach=True)

    resumed = sent_to(server, "writer")[3]
    assert (resumed.turn, run.follows) == (3, lead.id)
    assert "cut off" in resumed.said[-1] and "Mind the rest" in resumed.said[-1]
    assert (run.status, run.change.files) == ("success", ["calc.py", "rest.txt"])
    # The rest of the job takes its turn too.
    assert len(sent_to(server, "verifier")) == 1


async def test_a_plan_still_needs_approval_after_a_kill(council, server):
    council.setup.set_recording(False)
    plan = finish("Swap the sign.")
    server.script = cast(planner=in_order(plan), writer=in_order(FIX, finish()))
    handle = await council.run(JobRequest(task=TASK, plan=True, detach=True))
    await asking(council, handle.id)
    (await the_process()).kill()
    await handle

    again = await council.follow_up(handle.id, FollowUp(instructions="Carry on", detach=True))
    job_id = council.runs.get(again.id).job_id
    await asking(council, job_id)
    assert "not approved\nSwap the sign." in server.requests[-1].said[0]
    assert sent_to(server, "writer") == []
    await answer(council, job_id, choice="Approve")
    assert (await again).files_changed == ["calc.py"]


async def test_one_process_serves_a_council_and_its_errors_are_the_usual_ones(repo, roster, server):
    server.script = in_order(FIX, finish())
    async with Council(repo.path, detached=True) as council:
        await council.prepare()
        first = await job_of(council, "Tidy \udcff 好")
        process = await the_process()
        with pytest.raises(NotFoundError):
            await follow(council, "exec_none")
        with pytest.raises(CouncilError, match="not on the roster"):
            await follow(council, first.id, model="no/body")
        assert (await follow(council, first.id)).detached
        assert (background_processes(), council.owned_ids) == ([process], [])
    await none_is_left()

    roster.write_text("{")
    async with Council(repo.path, detached=True) as council:
        with pytest.raises(ConfigError):
            await job_of(council)


async def test_the_setting_detaches_a_delegation_which_leaving_the_block_waits_for(
    repo, roster, server
):
    configure(security={"expertLifetime": "detached"})
    async with Council(repo.path) as council:
        handle = await start(council, server, FIX, finish())
    assert handle.done() and council.runs.get(handle.id).detached

    async with Council(repo.path) as council:
        handle = await start(council, server, ASK, finish())
    assert council.runs.get(handle.id).pending_interaction


async def test_a_projects_own_modules_are_never_imported(cli, repo, server):
    repo.commit("Traps", {f"{name}.py": "raise SystemExit(3)\n" for name in ("pydantic", "json")})
    server.script = in_order(FIX, finish())
    async with Council(repo.path, detached=True) as council:
        os.chdir(repo.path)
        assert (await job_of(council, "Tidy")).status == "success"


PROGRAM = """
import asyncio, sys
from council_tui.core import *
async def main():
    async with Council(detached=True) as council:
        while task := sys.stdin.readline():
            print((await council.run(JobRequest(task=task))).id, flush=True)
asyncio.run(main())
"""


@pytest.fixture
def installed(tmp_path, repo, roster):
    """A program on a copy of Council, which a test may edit. It starts a job for each line."""
    package = tmp_path / "site" / "council_tui"
    shutil.copytree(Path(council_tui.__file__).parent, package)
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": repo.path}
    variables = os.environ | {"PYTHONPATH": str(package.parent)}
    with subprocess.Popen([sys.executable, "-c", PROGRAM], env=variables, **options) as program:

        async def run(task):
            print(task, file=program.stdin, flush=True)
            return (await asyncio.to_thread(program.stdout.readline)).strip()

        yield package, run


async def test_after_an_upgrade_the_old_process_finishes_its_work_and_takes_no_more(
    installed, council, server
):
    package, run = installed
    gate = Gate(BREAK)
    slow, quick = in_rounds([gate, finish()], [MEND, finish()]), in_order(FIX, finish())
    server.script = cast(writer=lambda r: (slow if "Fix" in r.said[0] else quick)(r))
    council.setup.confirm_check(CHECK)
    first = await run("Fix add")
    await gate.reached()
    old = await the_process()

    prompt = package / "core/experts/prompt.py"
    prompt.write_text(prompt.read_text().replace("a private copy", "an upgraded copy"))
    await council.runs.handle(await run("Tidy"))
    assert "an upgraded copy" in sent_to(server, "writer")[-1].system

    # Whatever the old process imported from now on would be of another release.
    for module in package.rglob("*.py"):
        if not module.name.startswith(("shell_host", "sitecustomize", "landlock_launcher")):
            module.write_text("raise SystemExit('another release')")
    gate.open()
    assert (await council.runs.handle(first)).status == "success"
    await until(lambda: old not in background_processes())


async def test_an_idle_process_exits_and_another_starts_on_demand(installed, council, server):
    package, run = installed
    source = package / "core/background/process.py"
    source.write_text(source.read_text().replace("IDLE_SECONDS = 300", "IDLE_SECONDS = 1"))
    server.script = in_order(FIX, finish())
    for _ in range(2):
        assert (await council.runs.handle(await run("Tidy"))).status == "success"
        await none_is_left()
    assert not list(data_file("").rglob("*.sock"))
