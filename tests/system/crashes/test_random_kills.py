"""A job, a merge, an undo and another merge, killed at a seeded moment. `--kills` sets how many."""

import asyncio
import json
import os
import random
import signal
import subprocess
from contextlib import suppress

from council_tui.core import Council
from council_tui.demo.stand_in.turns import call
from tests.support.change_states import state_of
from tests.support.experts import another_process, bash
from tests.support.scripts import FIX, by_role, finish, in_order
from tests.support.settings import configure, data_file, set_policy
from tests.support.waiting import until

RECORDING = {"expertWindow": "interactive", "contentStream": "transcript", "redactToolArgs": False}
STEPS = [
    "job = await (await council.run(JobRequest(task='Fix add', check='echo log > check.log')))",
    "await council.changes.merge(job.id)",
    "await council.changes.undo()",
    "await council.changes.merge(job.id, MergeRequest(commit=False))",
]
# Roughly how long each takes. A kill that comes later falls in the next.
SECONDS = [1.2, 0.3, 0.2, 0.3]
EDITS = {
    "a + b": FIX,
    "first": call("write", path="big.txt", content="first\n" + "filler\n" * 20_000),
    "second": call("edit", path="big.txt", old_text="first\n", new_text="first\nsecond\n"),
    "third": bash("mkdir deep && echo third > deep/new.txt && rm README.md"),
}


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", range(metafunc.config.getoption("--kills")))


def with_descendants(pid):
    listed = subprocess.run(["ps", "-Ao", "pid=,ppid="], capture_output=True).stdout
    parents, found = dict(map(int, row.split()) for row in listed.splitlines()), [pid]
    for each in found:
        found += [child for child, parent in parents.items() if parent == each]
    return found


async def kill_during(repo, step, cue, seconds, *, whole_tree):
    body = "; ".join(f"print(flush=True); {each}" for each in STEPS) + "; await asyncio.sleep(60)"
    async with another_process(repo, body) as process:
        for _ in range(step + 1):
            assert await process.stdout.readline()
        await until(cue, pause=0.001)
        await asyncio.sleep(seconds)
        process.send_signal(signal.SIGSTOP)
        for pid in with_descendants(process.pid) if whole_tree else [process.pid]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        await process.wait()
    if whole_tree:
        # Git tells its user to do this after it has been killed.
        for lock in (repo.path / ".git").rglob("*.lock"):
            lock.unlink()


async def test_no_file_is_unreadable_and_no_finished_edit_is_lost(seed, repo, roster, server):
    configure(budget={"dailyUsd": 50}, security={"observability": RECORDING})
    set_policy(providers={name: {"maxConcurrency": 1} for name in ("open", "claude")})
    server.script = by_role(in_order(*EDITS.values(), finish()))
    chance, before = random.Random(seed), state_of(repo)
    step = [0, 1, 0, 2, 0, 3][seed % 6]
    # An edit takes milliseconds, so some kills are timed from the request that brings one.
    requests = chance.randint(1, len(EDITS)) if seed % 6 in (0, 2) else 0
    seconds = chance.uniform(0, 0.04 if requests else SECONDS[step])
    await kill_during(
        repo,
        step,
        lambda: len(server.requests) >= requests,
        seconds,
        whole_tree=chance.random() < 0.3,
    )
    finished = max((each.turn for each in server.requests if "edit" in each.tools), default=0)

    async with Council(repo.path) as council:
        while any("still running" in note for note in (await council.recover()).notes):
            await asyncio.sleep(0.05)
        assert (await council.recover()).notes == []
        for path in data_file("").rglob("*.json*"):
            text = path.read_text() if not path.name.startswith(".") else "0"
            for document in text.splitlines() if path.suffix == ".jsonl" else [text]:
                json.loads(document)
        status, runs = await council.runs.status(), await council.runs.all()
        assert status.running == [] and not any(each.in_flight for each in status.provider_slots)
        assert all(run.status == "success" or run.interrupted for run in runs)
        rounds = sorted((run for run in runs if run.change), key=lambda run: not run.change.merge)
        writer = next(iter(rounds), None)
        patch = (await council.changes.patch(writer.id)).decode() if writer else ""
        assert [word for word in list(EDITS)[:finished] if word not in patch] == []
        assert "check.log" not in patch
        if writer and writer.change.fate == "merged":
            assert repo.git("diff", writer.change.snapshot) == ""
            assert repo.git("diff", "--cached", writer.change.snapshot) == ""
            await council.changes.undo()
        assert state_of(repo) == before
    repo.git("fsck", "--no-dangling")
