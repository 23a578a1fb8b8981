"""A Council works in the environment that it is given, and leaves the process's own alone."""

import ast
import json
import os
import shutil
import ssl
import subprocess
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import council_tui.core
from council_tui.core import Council, CouncilError, Endpoint
from tests.support.experts import bash, change_by
from tests.support.repos import Repo
from tests.support.scripts import FIX
from tests.support.wires import dead_address

# No such host exists, so only a proxy can answer for it.
REMOTE = Endpoint(name="remote", base_url="http://models.test/v1", api_key="sk-remote-key")


@pytest.fixture
def listing():
    """Starts a server, or a proxy, that answers any request with a list of one model."""

    def start(model, tls=None):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.end_headers()
                self.wfile.write(json.dumps({"data": [{"id": model}]}).encode())

        server = stack.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        stack.callback(server.shutdown)
        return f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"

    with ExitStack() as stack:
        yield start


def council_with(folder=None, **variables):
    return Council(folder, environ=os.environ | variables)


async def test_a_dotenv_files_proxy_is_used_and_stays_out_of_the_process(home, listing):
    (home / "env").write_text(f"HTTP_PROXY={listing('from-file')}\n")
    before = dict(os.environ)
    council = council_with(COUNCIL_ENV_FILE="~/env")
    assert await council.setup.list_models(REMOTE) == ["from-file"]
    assert [name for name, _ in os.environ.items() ^ before.items()] == []


async def test_two_councils_each_use_their_own_proxy(listing, monkeypatch):
    environ = dict(os.environ)
    monkeypatch.setenv("http_proxy", listing("the process's"))
    one = Council(environ=environ | {"HTTP_PROXY": listing("one")})
    two = Council(environ=environ | {"all_proxy": listing("two")})
    assert [await each.setup.list_models(REMOTE) for each in (one, two)] == [["one"], ["two"]]


async def test_the_environments_proxy_is_not_used_for_loopback(listing):
    local = Endpoint(name="local", base_url=listing("direct"))
    council = council_with(HTTP_PROXY=f"http://{dead_address()}")
    assert await council.setup.list_models(local) == ["direct"]


@pytest.mark.skipif(not shutil.which("openssl"), reason="It makes the certificate.")
async def test_two_councils_each_trust_their_own_certificates(tmp_path, listing):
    (folder := tmp_path / "certificates").mkdir()
    key, certificate = tmp_path / "key.pem", folder / "own.pem"
    make = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    make += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    for command in (make, ["rehash", folder]):
        subprocess.run(["openssl", *command], check=True, capture_output=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    private = Endpoint(name="private", base_url=listing("trusted", tls))
    for name, place in (("SSL_CERT_FILE", certificate), ("SSL_CERT_DIR", folder)):
        council = council_with(**{"SSL_CERT_FILE": "", name: str(place)})
        assert await council.setup.list_models(private) == ["trusted"]
    with pytest.raises(CouncilError, match="CERTIFICATE_VERIFY_FAILED"):
        await Council().setup.list_models(private)


async def test_two_councils_each_commit_as_their_own_user(roster, server, tmp_path, monkeypatch):
    environ = dict(os.environ)
    monkeypatch.setenv("GIT_AUTHOR_NAME", "The process")
    for name in ("one", "two"):
        home = Repo(tmp_path / f"home-{name}")
        home.write({".gitconfig": f"[user]\nname = {name}\nemail = {name}@localhost\n"})
        repo = Repo.create(tmp_path / name, {"calc.py": "def add(a, b):\n    return a - b\n"})
        own = {"HOME": str(home.path), "GIT_COMMITTER_NAME": f"{name}'s clerk"}
        async with Council(repo.path, environ=environ | own) as council:
            await council.changes.merge(await change_by(council, server, FIX))
        assert repo.git("log", "-1", "--format=%an, %cn") == f"{name}, {name}'s clerk"


async def test_files_are_looked_for_under_the_given_home(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "the-process"))
    member = {"id": "mine", "model": "m", "base_url": "http://127.0.0.1"}
    (other := Repo(tmp_path / "other")).write(
        {
            ".config/model-council/config.json": json.dumps({"members": [member]}),
            ".claude/CLAUDE.md": "See @~/more.md",
            "more.md": "More",
        }
    )
    council = Council(repo.path, environ={"PATH": os.environ["PATH"], "HOME": str(other.path)})
    assert not council.data_directory.is_relative_to(other.path)
    assert council.member_ids() == ["mine"]
    read = (await council.overview.report()).instructions
    assert [each.path for each in read] == ["~/.claude/CLAUDE.md", "~/more.md"]


async def test_the_doctor_examines_the_given_path(repo, roster, tmp_path):
    found = (await council_with(repo.path, PATH=str(tmp_path)).doctor()).findings
    assert "git is not on PATH." in [each.message for each in found]


async def test_a_few_variables_are_enough_to_run_and_merge(repo, roster, server, monkeypatch):
    ours = ("COUNCIL_", "EXPERT_COUNCIL_", "STAND_IN_KEY")
    few = {name: value for name, value in os.environ.items() if name.startswith(ours)}
    monkeypatch.setenv("COUNCIL_RETRIES", "not a number")
    async with Council(repo.path, environ=few) as council:
        await council.changes.merge(await change_by(council, server, FIX, bash("git status")))
        assert council.setup.roster_warnings() == []
    assert repo.git("log", "-1", "--format=%an") == "Test user"


async def test_a_few_variables_keep_the_machines_proxy_unless_they_name_one(listing, monkeypatch):
    monkeypatch.setenv("http_proxy", listing("the machine's"))
    assert await Council(environ={}).setup.list_models(REMOTE) == ["the machine's"]
    own = Council(environ={"HTTP_PROXY": listing("own")})
    assert await own.setup.list_models(REMOTE) == ["own"]


def test_the_core_has_no_call_that_takes_the_processs_environment_unseen():
    """Ruff bans the functions that read it. It can see neither a method nor a missing `env`."""
    spawning = ("Popen", "subprocess.run", "subprocess.check_output", "subprocess_exec")
    found = [
        f"{file.name}:{node.lineno}"
        for file in Path(council_tui.core.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Call)
        if ((name := ast.unparse(node.func)).endswith(".expanduser") and not node.args)
        or (name.endswith(spawning) and "env" not in [each.arg for each in node.keywords])
    ]
    assert found == []


async def test_a_mapping_of_settings_leaves_hooks_the_processs_variables_but_no_key(
    repo, roster, server, monkeypatch
):
    monkeypatch.setenv("JAVA_HOME", "/opt/java")
    monkeypatch.setenv("OTHER_API_KEY", "a-key-of-the-process")
    hook = repo.path / ".git" / "hooks" / "pre-commit"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text('#!/bin/sh\ntest "$JAVA_HOME,$OTHER_API_KEY,$STAND_IN_KEY" = /opt/java,,\n')
    hook.chmod(0o755)
    settings = {n: v for n, v in os.environ.items() if "COUNCIL" in n or n == "STAND_IN_KEY"}
    async with Council(repo.path, environ=settings) as council:
        id = await change_by(council, server, FIX)
        assert (await council.changes.merge(id)).status == "merged"
