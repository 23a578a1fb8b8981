"""How long a team takes to build from 500 models, with and without a long record."""

import asyncio
import gc
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from council_tui.core import Council, JobRequest
from council_tui.core.domain.roles import DIMENSIONS, ROLES

MODELS, ROWS, ROUNDS = 500, 100_000, 300
TEAM = JobRequest(task="Refactor the distributed cache", cost_policy="balanced")
REQUEST = JobRequest(task="Fix the distributed cache", check="pytest")


def council_in(root, name, rows):
    """Every model has a profile, a tenth have billing entries, and a policy is in force."""
    chance, data = random.Random(1), root / name
    keys = [(f"p{n % 25}", f"family{n % 40}-{n}") for n in range(MODELS)]
    members = [
        {"id": model, "provider": provider, "model": model, "context_window": 200_000}
        | {"price": {"input": 0.1 * 1.01**n, "output": 0.5 * 1.01**n}}
        for n, (provider, model) in enumerate(keys)
    ]
    providers = {provider: {"base_url": "http://127.0.0.1:9/v1"} for provider, _ in keys}
    profiles = {"/".join(key): {d: chance.randint(4, 10) for d in DIMENSIONS} for key in keys}
    # Each is abler than all cheaper ones, which is the most work for `value`.
    for n, profile in enumerate(profiles.values()):
        profile["coding"] = 6 + 3.5 * n / MODELS
    billing = {"/".join(key): {"billingType": "metered"} for key in keys[::10]}
    files = {
        "roster.json": {"providers": providers, "members": members},
        "council-config.json": {
            "profiles": {"models": profiles},
            "billing": {"providers": billing},
        },
        "route-policy.json": {"version": 1, "system": {"deny": ["p3"]}},
    }
    data.mkdir()
    for file, content in files.items():
        (data / file).write_text(json.dumps(content))
    with (data / "telemetry.jsonl").open("w") as file:
        for number in range(rows):
            provider, model = keys[n := chance.randrange(MODELS)]
            success = chance.random() < 0.5 + 0.35 * n / MODELS
            row = {"executionId": f"exec_{number}", "timestamp": "2026-01-05T09:30:00Z"}
            row |= {"provider": provider, "model": model, "role": chance.choice(list(ROLES))}
            row |= {"success": success, "firstPass": success, "toolErrors": chance.randrange(3)}
            print(json.dumps(row), file=file)
    variables = {"EXPERT_COUNCIL_DATA_DIR": str(data), "COUNCIL_CONFIG": str(data / "roster.json")}
    return Council(root / "project", environ=variables)


async def timed(work):
    began = time.perf_counter()
    await work
    return (time.perf_counter() - began) * 1000


async def main(root):
    (root / "project").mkdir()
    for command in (
        "init -q",
        "-c user.name=B -c user.email=b@localhost commit -qm A --allow-empty",
    ):
        subprocess.run(["git", *command.split()], cwd=root / "project", check=True)
    councils = {rows: council_in(root, f"data{rows}", rows) for rows in (0, ROWS)}
    times = {(rows, part): [] for rows in councils for part in ("team", "value", "whole", "edited")}
    for rows, council in councils.items():
        print(f"{rows:>7,} rows: the first team {await timed(council.preview(REQUEST)):.0f} ms")
    checkout = await council.checkout()

    async def team(council, request=REQUEST):
        home = council._home
        snapshot = await home.snapshots.read(checkout)
        _, plan = await home.staffing.plan_job(request, snapshot, is_a_preview=True)
        assert len(plan.experts) == 4 if request is TEAM else plan.contest == "ladder"

    for number in range(ROUNDS):
        for rows, council in councils.items():
            if number % 10 == 0:
                (council.data_directory / "council-config.json").touch()
                council.setup.config()
                times[rows, "edited"].append(await timed(team(council)))
            times[rows, "team"].append(await timed(team(council, TEAM)))
            times[rows, "value"].append(await timed(team(council)))
            times[rows, "whole"].append(await timed(council.preview(REQUEST)))
    for (rows, part), each in times.items():
        median, p95 = statistics.median(each), statistics.quantiles(each, n=20)[-1]
        what = {"team": "a scored team", "value": "a plan by value", "edited": "after an edit"}
        what = what.get(part, "with git status")
        print(f"{rows:>7,} rows: {what} {median:.1f} ms, p95 {p95:.1f} ms")


if __name__ == "__main__":
    # As the `council` command does.
    gc.set_threshold(50_000)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HOME"] = folder
        asyncio.run(main(Path(folder)))
