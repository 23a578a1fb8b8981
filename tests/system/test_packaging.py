"""Council as a user gets it: built, installed away from the checkout, and run. It needs --shipping.

What is shipped is the working tree, without the files that git ignores.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.support.repos import Repo
from tests.support.scripts import FIX, by_role, finish, in_order
from tests.support.settings import data_file, edit_members
from tests.support.terminal import Terminal

pytestmark = [pytest.mark.skipif("not config.getoption('--shipping')"), pytest.mark.timeout(900)]

ROOT = Path(__file__).parents[2]
# Taken before any test has a home of its own, since pip finds its index through these.
OUTSIDE = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
SHELLS = {
    "bash": (["--norc"], 'eval "$(council completion bash)"'),
    "zsh": (["-f"], 'autoload compinit; compinit -u -D; eval "$(council completion zsh)"'),
    "fish": (["--private"], "set fish_autosuggestion_enabled 0; council completion fish | source"),
}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def environment(folder, python=sys.executable):
    """A new virtual environment's folder of programs."""
    run(python, "-m", "venv", folder, env=OUTSIDE)
    return folder / "bin"


def sources(repo, *folders):
    return set(repo.git("ls-files", *folders).split("\n"))


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("source"))
    names = Repo(ROOT).git("ls-files", "--cached", "--others", "--exclude-standard").split("\n")
    repo.write({name: (ROOT / name).read_bytes() for name in names if (ROOT / name).is_file()})
    repo.git("add", "--all")
    author = ("-c", "user.name=Test user", "-c", "user.email=test@localhost")
    repo.git(*author, "commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message", "Ship")
    # What a checkout that has been worked in has lying about.
    litter = (".env", "notes.txt", ".coverage", "uv.lock", "council_tui/__pycache__/stale.pyc")
    repo.write(dict.fromkeys(litter, "litter"))
    return repo


@pytest.fixture(scope="module")
def built(source, tmp_path_factory):
    """The folder with the sdist, and with the wheel that was made from it."""
    tools, folder = environment(tmp_path_factory.mktemp("tools")), tmp_path_factory.mktemp("dist")
    run(tools / "pip", "install", "build", env=OUTSIDE)
    run(tools / "python", "-m", "build", "--outdir", folder, source.path, env=OUTSIDE)
    return folder


@pytest.fixture(
    scope="module",
    params=[(way, version) for version in ("3.11", "3.13") for way in ("wheel", "git")],
    ids="-".join,
)
def programs(request, source, built, tmp_path_factory):
    way, version = request.param
    python = shutil.which(f"python{version}", path=OUTSIDE["PATH"])
    # A version manager's shim is on PATH even when it has nothing to run.
    if not python or subprocess.run([python, "-V"], env=OUTSIDE, capture_output=True).returncode:
        pytest.skip(f"python{version} is not on PATH")
    programs = environment(tmp_path_factory.mktemp("installed"), python)
    package = next(built.glob("*.whl")) if way == "wheel" else f"git+{source.path.as_uri()}"
    run(programs / "pip", "install", package, env=OUTSIDE)
    return programs


@pytest.fixture
def installed(programs, monkeypatch):
    """The `council` program."""
    monkeypatch.delenv("PYTHONPATH", raising=False)
    return programs / "council"


def test_the_sdist_holds_the_project_and_nothing_else(source, built):
    with tarfile.open(next(built.glob("*.tar.gz"))) as sdist:
        names = {name.partition("/")[2] for name in sdist.getnames()}
    assert names == sources(source) - sources(source, ".ci") | {"PKG-INFO"}


def test_the_wheel_holds_the_package_and_its_styles_and_nothing_else(source, built):
    with zipfile.ZipFile(next(built.glob("*.whl"))) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info/" not in name}
    styles = {f"council_tui/{name}" for name in sources(source, "styles")}
    assert names == sources(source, "council_tui") | styles


def test_the_demo_opens_and_its_experts_start_work(installed):
    with Terminal([installed, "demo"]) as terminal:
        terminal.wait_for("python3 -m unittest")
        terminal.wait_for("debugger")
        terminal.press("enter")
        terminal.wait_for("esc later")
        assert b"DEMO" in terminal.raw and b"Traceback" not in terminal.raw


def test_a_job_is_run_checked_and_merged(installed, repo, server, roster):
    def council(*words):
        return json.loads(run(installed, *words, cwd=repo.path))

    assert council("doctor", "--endpoints")["status"] != "broken"
    server.script = by_role(in_order(FIX, finish("Fixed it.")))
    job = council("run", "Fix the add function", "--check", "grep 'a + b' calc.py")
    prompt = (ROOT / "council_tui/core/experts/prompts/shared.md").read_text().strip()
    assert prompt in server.requests[0].system
    assert council("merge", job["id"])["files"] == ["calc.py"]
    assert "a + b" in repo.git("show", "HEAD:calc.py")


@pytest.mark.parametrize("host", ["codex", "claude", "pi"])
def test_a_host_gets_its_files_and_a_command_that_works(installed, host, home, monkeypatch):
    # It agrees to everything. What the real hosts make of the files is for `--hosts` to test.
    (stand_in := home / host).write_text("#!/bin/sh\n")
    stand_in.chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}{os.pathsep}{os.environ['PATH']}")
    assert json.loads(run(installed, "install", host, "--yes"))["status"] == "installed"
    folder, ours = data_file(f"hosts/{host}"), ROOT / "council_tui/mcp/hosts/files"
    assert next(folder.rglob("SKILL.md")).read_text() == (ours / "SKILL.md").read_text()
    if host == "pi":
        assert (folder / "council.js").read_text() == (ours / "pi-extension.js").read_text()
        command = [*json.loads((folder / "command.json").read_text()), "mcp"]
    else:
        entry = json.loads(next(folder.rglob(".mcp.json")).read_text())["mcpServers"]["council"]
        command = [entry["command"], *entry["args"]]
    assert Path(command[0]).parent == installed.parent
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": host, "version": "1"}
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as mcp:
        mcp.stdin.write(f"{json.dumps(request)}\n".encode())
        mcp.stdin.flush()
        assert "serverInfo" in json.loads(mcp.stdout.readline())["result"]


def test_every_module_imports_and_the_pi_bridge_is_where_it_is_looked_for(installed):
    """So a library that only the dev extra brings is missed here, and not by a user."""
    program = (
        "import importlib, pkgutil, council_tui\n"
        "for each in pkgutil.walk_packages(council_tui.__path__, 'council_tui.'):\n"
        "    each.name.endswith('__main__') or importlib.import_module(each.name)\n"
        "print(council_tui.core.providers.pi.process._BRIDGE)"
    )
    bridge = Path(run(installed.with_name("python"), "-c", program).strip())
    assert bridge.resolve().is_relative_to(installed.parents[1].resolve())
    assert bridge.read_text() == (ROOT / "council_tui/core/providers/pi/bridge.js").read_text()


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_in_a_real_shell(installed, shell, roster, home):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not on PATH")
    edit_members(roster, model="qwen:7b")
    # Without this folder, fish starts indexing the manual pages in the background.
    (home / ".local/share/fish/generated_completions").mkdir(parents=True)
    path = {"PATH": f"{installed.parent}{os.pathsep}{os.environ['PATH']}"}
    options, set_up = SHELLS[shell]
    with Terminal([shell, *options], (200, 24), env=path) as terminal:
        terminal.type(f"{set_up}; echo rea''dy\r")
        terminal.wait_for("ready")
        terminal.type("council ")
        line = "council"
        for typed, whole in (("dele", "delegate"), ("sc", "scout"), ("--mo", "--model")):
            terminal.type(f"{typed}\t")
            terminal.wait_for(line := f"{line} {whole}")
        terminal.type("open/qwen:\t")
        terminal.wait_for(f"{line} open/qwen:7b")
        # An interactive shell ignores SIGTERM.
        terminal.process.kill()


def test_the_name_for_scripts_is_installed_too(installed):
    assert "Commands:" in run(installed.with_name("expert-council"))
