import asyncio
import json
import os
from pathlib import Path

import pytest

from council_tui.core import FollowUp
from tests.conftest import KEY
from tests.support.experts import (
    HANG,
    another_process,
    bash,
    change_by,
    hanging_pid,
    result_of,
    start,
)
from tests.support.scripts import FIX, finish
from tests.support.settings import configure

MANAGERS = {
    "pnpm-lock.yaml": (
        "pnpm",
        "pnpm install --frozen-lockfile --prefer-offline --ignore-scripts",
        "flag",
    ),
    "package-lock.json": (
        "npm",
        "npm ci --prefer-offline --no-audit --no-fund --ignore-scripts",
        "flag",
    ),
    "bun.lockb": ("bun", "bun install --frozen-lockfile --ignore-scripts", "flag"),
    "yarn.lock": ("yarn", "yarn install --frozen-lockfile", "env"),
    "uv.lock": ("uv", "uv sync --frozen", "unavailable"),
    "poetry.lock": ("poetry", "poetry install --no-interaction", "unavailable"),
    "Cargo.toml": ("cargo", "cargo build --locked", "unavailable"),
    "go.mod": ("go", "go mod download", "unverified"),
    "pom.xml": ("maven", "mvn -q -B -DskipTests dependency:go-offline", "unverified"),
    "global.json": ("dotnet", "dotnet restore", "unverified"),
    "Gemfile.lock": ("bundler", "bundle install", "unverified"),
    "composer.lock": ("composer", "composer install --no-interaction --prefer-dist", "unverified"),
    "mix.lock": ("mix", "mix deps.get", "unverified"),
}


@pytest.fixture(autouse=True)
def installers(home, monkeypatch):
    """A program for each package manager, which notes how it was called."""
    (home / "bin").mkdir()
    for _, command, _ in MANAGERS.values():
        program = home / "bin" / command.split()[0]
        program.write_text('#!/bin/sh\necho "${0##*/} $*" >> "$HOME/calls"; env > "$HOME/env"\n')
        program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}")
    for name in ("DATABASE_URL", "CARGO_TARGET_DIR", "npm_config_cache", "GIT_SSH"):
        monkeypatch.setenv(name, "mine")


def provision(mode="auto", **settings):
    configure(security={"workspaceProvisioning": {"mode": mode, **settings}})


def custom(script, **settings):
    provision("custom", command=["sh", "-c", script], **settings)


def calls():
    return (Path.home() / "calls").read_text().splitlines()


def variables():
    return dict(line.partition("=")[::2] for line in (Path.home() / "env").read_text().splitlines())


@pytest.mark.parametrize("marker", MANAGERS)
@pytest.mark.usefixtures("unconfined")
async def test_the_first_marker_in_the_table_chooses_the_command(council, server, repo, marker):
    repo.commit("Locks", dict.fromkeys(list(MANAGERS)[list(MANAGERS).index(marker) :], ""))
    provision()
    result = await result_of(council, server, finish())
    done = result.execution_metadata.provisioning
    assert (done.package_manager, done.command, done.script_suppression) == MANAGERS[marker]
    assert (done.status, set(calls())) == ("ready", {done.command})
    assert bool(result.risks) == (done.script_suppression not in ("flag", "env"))
    assert (variables().get("YARN_ENABLE_SCRIPTS") == "false") == (marker == "yarn.lock")


@pytest.mark.parametrize(
    ("settings", "install_sees", "check_sees"),
    [
        ({}, False, False),
        ({"runtimeEnv": "host-env"}, True, False),
        ({"scrubEnv": False}, True, True),
    ],
)
@pytest.mark.usefixtures("unconfined")
async def test_the_environment_is_scrubbed_unless_lifted(
    council, server, settings, install_sees, check_sees
):
    custom('env > "$HOME/env"', **settings)
    result = await result_of(council, server, finish(), check='test "$DATABASE_URL" = mine')
    seen = variables()
    assert ("DATABASE_URL" in seen, result.status == "success") == (install_sees, check_sees)
    assert seen["npm_config_cache"] == seen["GIT_SSH"] == "mine"
    assert "CARGO_TARGET_DIR" not in seen and KEY not in seen.values()


async def test_what_is_installed_serves_every_check_and_stays_out_of_the_change(
    council, server, repo
):
    custom("mkdir 'my [deps]'; echo 1 > 'my [deps]/lib'; echo 2 > made.lock; echo 3 >> README.md")
    id = await change_by(council, server, FIX, check="test -f 'my [deps]/lib'")
    assert Path(council.runs.get(id).worktree, "my [deps]", "lib").exists()
    second = await (await council.follow_up(id, FollowUp(instructions="Again")))
    assert (second.status, second.files_changed) == ("success", ["calc.py"])
    repo.commit("Later", {"other.txt": ""})
    assert (await council.changes.merge(second.execution_metadata.execution_id)).files == [
        "calc.py"
    ]


async def test_what_the_expert_does_to_installed_files_is_its_work(council, server):
    custom("mkdir config deps; echo 1 | tee config/local made.lock other.lock deps/lib")
    id = await change_by(
        council, server, bash("echo 2 | tee config/mine made.lock; echo deps > .gitignore")
    )
    change = council.runs.get(id).change
    assert (change.files, change.incomplete) == ([".gitignore", "config/mine", "made.lock"], None)


async def test_a_crash_during_the_install_leaves_no_change(council, repo):
    custom(f"touch half-done; {HANG}")
    async with another_process(repo, "await (await council.run(JobRequest(task='Tidy')))") as other:
        await hanging_pid()
        other.kill()
    (run,) = await council.runs.all()
    assert (await council.changes.sync(run.id)).change is None


@pytest.mark.parametrize("command", [["sh", "-c", "echo No network; exit 3"], ["no-such-program"]])
async def test_a_failed_install_is_a_risk_and_the_expert_still_runs(council, server, command):
    provision("custom", command=command)
    result = await result_of(council, server, finish())
    assert (result.status, result.execution_metadata.provisioning.status) == ("success", "failed")
    assert (
        command[0] in result.risks[0]
        and "No dependencies were installed" in server.requests[0].system
    )


async def test_an_abort_reaches_an_install(council, server):
    custom(f"touch half-done; {HANG}")
    handle = await start(council, server, finish())
    await hanging_pid()
    assert (await council.runs.abort(handle.id)).progress.execution_id == handle.id
    result = await handle
    assert (result.status, result.files_changed, server.requests) == ("aborted", [], [])


@pytest.mark.usefixtures("unconfined")
async def test_installs_take_turns(council, server):
    custom('mkdir "$HOME/busy" && sleep 0.2 && rmdir "$HOME/busy"')
    handles = [await start(council, server, finish()) for _ in range(3)]
    results = await asyncio.gather(*handles)
    assert [each.execution_metadata.provisioning.status for each in results] == ["ready"] * 3


async def test_with_no_driver_the_expert_gets_advice(council, server, repo):
    repo.commit("Python", {"pyproject.toml": "", ".gitignore": ".venv\n", ".venv/bin/python": ""})
    provision()
    await result_of(council, server, finish())
    assert "never part of your change: .venv." in server.requests[0].system
    repo.commit("Nix", {"flake.nix": "", "uv.lock": ""})
    for strategy in ("as-code", "in-place"):
        provision(strategy=strategy)
        result = await result_of(council, server, finish())
        assert result.execution_metadata.provisioning.status == "skipped"
    assert ["nix develop" in request.system for request in server.requests] == [False, True, False]


@pytest.mark.usefixtures("unconfined")
async def test_a_provisioned_node_project_is_checked_by_the_scripts_that_it_has(
    council, server, repo
):
    repo.commit(
        "Node", {"package-lock.json": "", "package.json": json.dumps({"scripts": {"test": "x"}})}
    )
    unprovisioned = await result_of(council, server, bash("touch new"), finish())
    assert [step.status for step in unprovisioned.execution_metadata.verification] == ["not-run"]
    provision()
    id = await change_by(council, server, FIX)
    steps = council.runs.get(id).result.execution_metadata.verification
    assert [(s.command, s.status) for s in steps] == [
        ("npm run typecheck", "not-run"),
        ("npm test", "passed"),
    ]
    assert calls().count("npm test") == 2 and council.runs.get(id).change.check.status == "passed"
