"""Packages come from an index on loopback, or from a file."""

import json
import shutil
import sys
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core import Answer, Council
from council_tui.core.workspace.dependencies.manifests import new_dependencies
from council_tui.demo.stand_in.turns import call
from tests.support.experts import bash, question_of, result_of, start
from tests.support.projects import bulk, run_in, untracked_state
from tests.support.scripts import finish
from tests.support.settings import configure


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def index(tmp_path, monkeypatch):
    (served := tmp_path / "index" / "newdep").mkdir(parents=True)
    with zipfile.ZipFile(served / "newdep-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("newdep.py", "")
        info = "newdep-1.0.dist-info"
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: newdep\nVersion: 1.0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")
    (package := tmp_path / "package").mkdir()
    # It works only once its own script has run, as a native package does.
    manifest = {"name": "newdep", "version": "1.0.0", "scripts": {"install": "touch index.js"}}
    (package / "package.json").write_text(json.dumps(manifest))
    with tarfile.open(served / "newdep.tgz", "w:gz") as archive:
        archive.add(package, "package")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=served.parent)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("PIP_INDEX_URL", url)
        monkeypatch.setenv("npm_config_registry", url)
        yield url
        server.shutdown()


def python_project(repo, index):
    repo.commit("Project", {".gitignore": ".venv\n", "pyproject.toml": "[project]\n"})
    run_in(repo, sys.executable, "-m", "venv", "--without-pip", ".venv")
    # Quicker than installing pip.
    (site,) = repo.path.glob(".venv/lib/*/site-packages")
    (site / "pip").symlink_to(find_spec("pip").submodule_search_locations[0])
    repo.write({".venv/bin/pip": ""})
    edit = call("write", path="pyproject.toml", content='[project]\ndependencies = ["newdep"]\n')
    return edit, "grep -q newdep pyproject.toml || exit 0; python -c 'import newdep'"


def node_project(repo, index):
    if not shutil.which("npm"):
        pytest.skip("npm is not installed.")
    repo.commit("Project", {".gitignore": "node_modules\n", "package.json": "{}"})
    bulk(repo, "node_modules/.cache")
    manifest = json.dumps({"dependencies": {"newdep": f"{index}/newdep/newdep.tgz"}})
    edit = call("write", path="package.json", content=manifest)
    return edit, "grep -q newdep package.json || exit 0; node -e 'require(\"newdep\")'"


@pytest.mark.parametrize("project", [python_project, node_project])
async def test_they_are_installed_for_the_check_only_with_the_network(
    roster, server, repo, index, project
):
    edit, check = project(repo, index)
    before = untracked_state(repo)
    async with Council(repo.path) as council:
        offline = await result_of(council, server, edit, finish(), check=check)
        configure(security={"toolGrants": {"implementation-worker": ["network"]}})
        online = await result_of(council, server, edit, finish(), check=check)
    assert "takes the network" in offline.check_obstacle
    assert (online.status, online.files_changed) == (
        "success",
        [json.loads(edit.arguments)["path"]],
    )
    assert untracked_state(repo) == before


@pytest.mark.parametrize(("scope", "status"), [("once", "success"), ("reject", "partial")])
async def test_the_app_asks_for_the_network_and_the_merge_has_it_too(
    roster, server, repo, index, scope, status
):
    edit, check = python_project(repo, index)
    async with Council(repo.path, host="app") as council:
        handle = await start(council, server, edit, finish(), check=check)
        assert "pyproject.toml" in (await question_of(council, handle.id)).request.reason
        await council.runs.respond(handle.id, Answer(kind="tool_approval", scope=scope))
        assert (await handle).status == status
        repo.commit("Meanwhile", {"other": ""})
        rehearsed = (await council.changes.rehearse(handle.id)).check
    assert rehearsed.status == ("passed" if scope == "once" else "not-run")


async def test_a_package_that_does_not_exist_is_the_writers_fault(roster, server, repo, index):
    edit, check = python_project(repo, index)
    invented = bash("echo no-such-package > requirements.txt")
    configure(security={"toolGrants": {"implementation-worker": ["network"]}})
    async with Council(repo.path) as council:
        result = await result_of(council, server, edit, invented, finish(), check=check)
    assert result.execution_metadata.failure_type == "test_failure"


async def test_a_new_package_excuses_no_other_failure_and_a_removed_one_is_named(
    council, server, repo
):
    repo.commit("Project", {"package.json": '{"dependencies": {"old": "1"}}'})
    edit = call("write", path="package.json", content='{"dependencies": {"ms": "1"}}')
    result = await result_of(council, server, edit, finish(), check="echo duration_ms 3; false")
    [check] = result.execution_metadata.verification
    assert check.status == "failed" and "old, which the change no longer declares" in check.summary


@pytest.mark.parametrize(
    ("name", "old", "new", "names"),
    [
        ("package.json", '{"version": "1"}', '{"version": "2"}', None),
        ("package.json", "{}", '\ufeff{"devDependencies": {"@a/b": "^1"}}', {"@a/b"}),
        ("Cargo.toml", "", '[target.x.dependencies]\nserde = "1"', {"serde"}),
        ("requirements-dev.txt", "a\r\n", "a\r\n-e .\r\n# c\r\nb>=2  # d\r\n", {"b"}),
        ("pyproject.toml", "", '[dependency-groups]\ndev = ["x[y]", {include-group = "z"}]', {"x"}),
        ("pyproject.toml", "", '[project]\ndependencies = ["--index-url=x"]', None),
        ("go.mod", "", "require x v1", set()),
    ],
)
def test_only_edits_to_dependencies_count(tmp_path, name, old, new, names):
    for side, text in (("old", old), ("new", new)):
        (tmp_path / side).mkdir()
        (tmp_path / side / name).write_bytes(text.encode())
    found = new_dependencies(tmp_path / "old", tmp_path / "new", [name])
    assert (found.names if found.files else None) == names


@given(
    st.sampled_from(["package.json", "pyproject.toml", "requirements.txt"]),
    st.text() | st.sampled_from(["[]", "project = 1", '{"dependencies": []}', "-r x\n--pre"]),
)
def test_no_manifest_crashes_it_or_gives_pip_an_option(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode(errors="replace"))
    found = new_dependencies(tmp_path / "none", tmp_path, [name])
    assert not any(each.startswith("-") for each in found.requirements)
