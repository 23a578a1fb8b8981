"""A real `council mcp`, spoken to as hosts speak to it."""

import json
import signal
import subprocess

import pytest

from tests.support.command import Cli
from tests.support.experts import WORKER, Gate
from tests.support.repos import Repo
from tests.support.scripts import FIX, finish, in_order
from tests.support.settings import configure
from tests.support.waiting import until

CODEX = "codex/sandbox-state-meta"
WRITER = {"role": WORKER, "task": "Fix add", "timeoutMs": 60_000}


class Host:
    def __init__(self, cli, name, *flags, roots=None):
        self.process, self.roots = cli.start("mcp", *flags, stdin=subprocess.PIPE), roots
        client, able = {"name": name, "version": "1"}, {} if roots is None else {"roots": {}}
        self.server = self.ask(
            "initialize", protocolVersion="2025-11-25", capabilities=able, clientInfo=client
        )
        self.send(method="notifications/initialized")

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method, **params):
        self.send(id=1, method=method, params=params)
        while "result" not in (message := json.loads(self.process.stdout.readline())):
            assert message["method"] == "roots/list"
            self.send(id=message["id"], result={"roots": [{"uri": r.as_uri()} for r in self.roots]})
        return message["result"]

    def use(self, name, meta=None, **arguments):
        result = self.ask(
            "tools/call", name=f"expert_{name}", arguments=arguments, _meta=meta or {}
        )
        text = result["content"][0]["text"]
        return text if result.get("isError") else json.loads(text)


async def test_roots_then_codexs_folder_and_never_a_guess(council, repo, home, tmp_path, roster):
    other = Repo.create(tmp_path / "an öther", {"sub/a.py": "pass\n"})
    good = roster.read_text()
    roster.write_text("{")
    flags = "--tools", "experts", "--always-start"
    host = Host(cli := Cli(home), "codex-mcp-client", *flags, roots=[])
    assert host.server["serverInfo"]["name"] == "expert-council"
    assert CODEX in host.server["capabilities"]["experimental"]
    assert len(host.ask("tools/list")["tools"]) == 13

    def started(meta=None, **more):
        id = host.use("delegate", meta, **WRITER | {"role": "scout"} | more)["executionId"]
        host.use("wait", meta, executionIds=[id], timeoutMs=30_000)
        return council.runs.get(id)

    state = {"sandboxCwd": (other.path / "sub").as_uri(), "permissionProfile": {}}
    for unusable in ({}, {"sandboxCwd": state["sandboxCwd"]}, state | {"sandboxCwd": "sub"}):
        assert "EXPERT_COUNCIL_WORKSPACE" in host.use("inspect", {CODEX: unusable})
    meta = {CODEX: state, "threadId": "thread-1"}
    assert "roster.json" in host.use("inspect", meta)
    roster.write_text(good)
    assert host.use("inspect", meta)["routePolicy"]["sessionKey"] == "thread-1"
    assert ((run := started(meta)).workspace, run.host) == (str(other.path), "codex")

    host.roots = [repo.path, other.path]
    host.send(method="notifications/roots/list_changed")
    host.ask("ping")
    assert started(meta).workspace == str(repo.path)
    assert started(workspace=str(other.path / "sub")).status == "success"
    assert "is not inside" in started(workspace=str(home)).result.summary
    assert cli.end(host.process)[0] == 0


@pytest.mark.parametrize("ending", ["closed", "terminated", "detached"])
async def test_when_the_host_goes_its_experts_work_is_kept(council, cli, server, ending):
    configure(security={"expertLifetime": "detached" if ending == "detached" else "host-bound"})
    server.script = in_order(FIX, gate := Gate(finish()))
    host = Host(cli, "app")
    id = host.use("delegate", **WRITER)["executionId"]
    waiting = {"name": "expert_wait", "arguments": {"executionIds": [id], "timeoutMs": 60_000}}
    host.send(id=2, method="tools/call", params=waiting)
    await gate.reached()
    if ending == "terminated":
        host.process.send_signal(signal.SIGTERM)
    else:
        host.process.stdin.close()
        host.process.stdout.close()
    await until(lambda: host.process.poll() is not None)
    gate.open()
    await council.runs.handle(id)
    run = council.runs.get(id)
    assert (run.status, run.host) == ("success" if ending == "detached" else "aborted", "mcp")
    assert b"+    return a + b" in await council.changes.patch(id)
    assert b"Traceback" not in host.process.stderr.read()
