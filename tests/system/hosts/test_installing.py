"""Each real host loads the installed package and delegates, while a person answers in the app."""

import asyncio
import json
import os
import subprocess
from asyncio.subprocess import DEVNULL, PIPE, STDOUT
from contextlib import asynccontextmanager

import pytest

from council_tui.core import Council
from council_tui.demo.stand_in.turns import Turn
from tests.support.app import LARGE, using
from tests.support.scripts import ASK, FIX, finish, in_order
from tests.support.settings import data_file
from tests.support.waiting import until
from tests.system.hosts.host_model import HostModel

SKILL = "delegate-coding-to-council"


@pytest.fixture
def installed(real, cli, server, home, staging):
    """Call it with a host. It is installed twice, and removed twice when the test ends."""
    server.script, hosts = in_order(ASK, FIX, finish()), []

    def install(host):
        hosts.append(host)
        program = real(host)
        assert [cli.reply("install", host)["status"] for _ in "12"] == ["installed"] * 2
        return program

    yield install
    for host in hosts:
        assert [cli.reply("install", host, "--remove")["status"] for _ in "12"] == ["removed"] * 2
        assert not data_file(f"hosts/{host}").exists()
    for name in (".codex/config.toml", ".pi/agent/settings.json", ".claude/settings.json"):
        assert not (home / name).exists() or "council" not in (home / name).read_text()


@asynccontextmanager
async def supervised(repo, host, *command, stdin=DEVNULL):
    """The host runs until the block ends. The person has answered its expert by then."""
    process = await asyncio.create_subprocess_exec(
        *command, cwd=repo.path, stdin=stdin, stdout=PIPE, stderr=STDOUT, limit=1 << 24
    )
    try:
        async with Council(repo.path, host="app") as council, using(council, LARGE) as user:

            async def answer():
                await user.see_question("Tabs or spaces?")
                await user.see(f"from {host}")
                await user.press("2", "enter")

            yield process, answer
            await user.review()
            await user.merge()
            await user.see("Merged 1 file")
    finally:
        if process.returncode is None:
            process.kill()
        print((await process.communicate())[0].decode()[-3000:])
    assert "a + b" in repo.git("show", "HEAD:calc.py")


def point_codex_at(model, home):
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(
        'model = "m"\nmodel_provider = "x"\n[model_providers.x]\nname = "x"\n'
        f'base_url = "{model.url}/v1"\nwire_api = "responses"\n'
    )


async def test_codex(installed, repo, home):
    with HostModel("", waits=True) as model:
        point_codex_at(model, home)
        async with supervised(repo, "codex", installed("codex"), "exec", "Go") as (codex, answer):
            await answer()
            assert b"Ready: council merge" in (await codex.communicate())[0]
    assert SKILL in model.seen[0] and '"answer":"Spaces","by":"app"' in model.seen[-1]


async def test_claude_code(installed, repo, monkeypatch):
    server_name = "mcp__plugin_council_council"
    with HostModel(f"{server_name}__", waits=True) as model:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "for-the-stand-in")
        # A real model is told that the server is still connecting, and waits.
        monkeypatch.setenv("MCP_CONNECTION_NONBLOCKING", "0")
        command = installed("claude"), "-p", "Go", "--allowedTools", server_name
        async with supervised(repo, "claude", *command) as (claude, answer):
            await answer()
            assert b"Ready: council merge" in (await claude.communicate())[0]
    assert SKILL in model.seen[-1] and '"answer":"Spaces","by":"app"' in model.seen[-1]


@pytest.mark.parametrize("waits", [False, True])
async def test_pi_is_woken_unless_it_already_knows(installed, repo, pi_files, waits):
    with HostModel("mcp__council__", waits=waits) as model:
        provider = {"baseUrl": f"{model.url}/v1", "api": "openai-completions", "apiKey": "none"}
        pi_files(models={"providers": {"x": provider | {"models": [{"id": "m"}]}}})
        command = installed("pi"), "--mode", "rpc", "--no-session", "--model", "x/m"
        async with supervised(repo, "pi", *command, stdin=PIPE) as (pi, answer):
            pi.stdin.write(b'{"type": "prompt", "message": "Go"}\n')
            reading = asyncio.create_task(pi.stdout.read())
            await until(lambda: waits or "waits for an answer" in "".join(model.seen))
            await answer()
            await until(lambda: "council merge exec_" in model.seen[-1])
            pi.stdin.close()
            await reading
    assert SKILL in model.seen[0] and "Spaces" in model.seen[-1]
    assert model.seen[-1].count("has ended: success") == (0 if waits else 1)


def test_a_missing_old_or_refusing_host_is_named_with_the_fix(cli, tmp_path):
    (folder := tmp_path / "bin").mkdir()
    scripts = {"pi": "echo 0.74.2", "codex": "echo 'unrecognized subcommand: plugin'; exit 2"}
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    commands = [("install", host) for host in ("claude", "pi", "codex")]
    ends = cli.each(*commands, env=dict(os.environ, PATH=str(folder)))
    causes = "Claude Code is not on PATH", "Pi 0.74.2 is too old", "unrecognized subcommand"
    for (code, _, err), cause in zip(ends, causes, strict=True):
        assert code == 1 and cause in err and "npm install -g" in err
    assert "run     codex plugin add council@council-local" in ends[2][2]
    plugin = data_file("hosts/codex/plugins/council/.mcp.json").read_text()
    passed_on = json.loads(plugin)["mcpServers"]["council"]["env_vars"]
    assert {"STAND_IN_KEY", "COUNCIL_CONFIG", "EXPERT_COUNCIL_DATA_DIR"} <= set(passed_on)


@pytest.mark.parametrize(("mode", "may_write"), [("read-only", False), ("workspace-write", True)])
async def test_codexs_read_only_sandbox_holds(installed, repo, home, mode, may_write):
    class Touching(HostModel):
        def turn(self, body):
            if "exitCode" in json.dumps(body["input"]):
                return Turn("Done.")
            return self._call("verify", command=["touch", "made"], workspace=".")

    with Touching("", waits=False) as model:
        point_codex_at(model, home)
        command = installed("codex"), "exec", "--sandbox", mode, "Go"
        subprocess.run(command, cwd=repo.path, stdin=DEVNULL, check=True)
    assert (repo.path / "made").exists() == may_write
