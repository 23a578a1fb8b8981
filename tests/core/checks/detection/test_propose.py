"""A test command is proposed wherever a person would find one."""

import base64
import hashlib
import json
import os
import subprocess
import venv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core import Council
from council_tui.core.checks.counts import Counts, counts_in
from council_tui.core.checks.detection.propose import propose_check

PYTEST = ".venv/bin/python -m pytest -q"
PLAIN_TEST = "def test_a(): pass\n"
UNIT_TEST = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"


def environment(name=".venv", *, has_pytest=True):
    files = ["pyvenv.cfg", "bin/python"] + ["lib/python3.11/site-packages/pytest/a.py"] * has_pytest
    return {f"{name}/{each}": "" for each in files}


def package(folder=".", fields=None, **scripts):
    named = {name.replace("_", ":"): text for name, text in scripts.items()}
    return {f"{folder}/package.json": json.dumps({"scripts": named, **(fields or {})})}


PYTHON = {"pyproject.toml": "", "tests/test_a.py": PLAIN_TEST} | environment()


@pytest.fixture
def proposal(repo):
    def propose(files, folder="."):
        repo.write(files)
        return Council(repo.path / folder).setup.check().command

    return propose


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (PYTHON, PYTEST),
        ({"setup.py": "", "src/shop/cart/tests/test_a.py": ""} | environment(), PYTEST),
        ({"pyproject.toml": "[tool.pytest.ini_options]"} | environment(), PYTEST),
        ({"test_a.py": ""} | environment("my env"), "'my env/bin/python' -m pytest -q"),
        (
            {"test_a.py": ""} | environment(has_pytest=False) | environment("py311"),
            "py311/bin/python -m pytest -q",
        ),
        ({"test_a.py": "", "uv.lock": ""}, PYTEST),
        ({"test_a.py": "", "poetry.lock": ""} | environment(), PYTEST),
        ({"test_a.py": "", "poetry.lock": ""}, "poetry run python -m pytest -q"),
        ({"test_a.py": UNIT_TEST} | environment(), PYTEST),
        ({"test_a.py": UNIT_TEST + PLAIN_TEST} | environment(has_pytest=False), PYTEST),
        ({"tests.py": PLAIN_TEST}, "python3 -m pytest -q tests.py"),
        ({"manage.py": "", "shop/tests.py": UNIT_TEST}, "python3 manage.py test"),
        ({"manage.py": "", "pytest.ini": ""}, "python3 -m pytest -q"),
        ({"pyproject.toml": "", ".venv/test_a.py": "", "build/lib/test_a.py": ""}, ""),
        ({"tools/deep/test_a.py": "", "Makefile": "test:\n"}, "make test"),
        ({"shop/deep/test_a.py": ""}, "python3 -m pytest -q"),
    ],
)
def test_python_projects(proposal, files, command):
    assert proposal(files) == command


@pytest.mark.parametrize(
    ("name", "text", "ending"),
    [
        ("tox.ini", "commands = pytest --cov shop -v {posargs:{toxinidir}/qa}", "-m pytest -q qa"),
        (
            "tox.ini",
            "commands =\r\n  flake8\r\n  coverage run -p -m pytest \\\r\n    -m 'not slow' []",
            "-m pytest -q -m 'not slow'",
        ),
        ("tox.ini", "commands = {envpython} qa/runtests.py {posargs}", "qa/runtests.py"),
        ("setup.cfg", "commands = python -m unittest discover qa", "-m unittest discover qa"),
        (
            "tox.toml",
            'commands = [["pytest", "--junitxml", "{env_tmp_dir}/a", '
            '{replace = "posargs", default = ["--cov", "shop", "qa"]}]]',
            "-m pytest -q qa",
        ),
    ],
)
def test_toxs_command_is_run_without_tox(proposal, name, text, ending):
    section = "[env_run_base]" if name == "tox.toml" else "[testenv]"
    files = {name: f"\ufeff{section}\n{text}\n", "qa/runtests.py": "", "shop/a.py": ""}
    assert proposal(files | environment()) == f".venv/bin/python {ending}"


@pytest.mark.parametrize(
    "files",
    [
        {"shop/__init__.py": "", "shop/tests/__init__.py": "", "shop/tests/test_a.py": UNIT_TEST},
        {"src/shop/__init__.py": "", "src/shop/test_a.py": UNIT_TEST},
        {"tests/test_a.py": UNIT_TEST},
        {"my tests/a_test.py": UNIT_TEST},
    ],
)
def test_without_pytest_the_proposal_really_runs_the_tests(proposal, repo, files):
    venv.create(repo.path / "env", symlinks=True)
    command = proposal(files | {"setup.py": ""})
    assert command.startswith("env/bin/python -m unittest")
    ran = subprocess.run(command, shell=True, cwd=repo.path, capture_output=True, text=True)
    assert (ran.returncode, counts_in(ran.stderr)) == (0, Counts(passed=1))


def test_an_environment_kept_outside_the_project_is_named_in_full(proposal, repo, home):
    def make(path):
        (path / "bin").mkdir(parents=True)
        (path / "bin/python").touch()
        return f"{path}/bin/python -m pytest -q"

    pipenvs = make(store := home / ".local/share/virtualenvs/project-abc")
    (store / ".project").write_text(str(repo.path))
    assert proposal({"Pipfile": "", "test_a.py": ""}) == pipenvs
    digest = base64.urlsafe_b64encode(hashlib.sha256(bytes(repo.path)).digest())[:8].decode()
    poetrys = make(home / f".cache/pypoetry/virtualenvs/my-shop-{digest}-py3.11")
    assert proposal({"poetry.lock": "", "pyproject.toml": 'project.name = "My_Shop"'}) == poetrys


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (
            package(".", {"packageManager": "pnpm@9"}, test="ava") | {"yarn.lock": ""},
            "pnpm run test",
        ),
        (package(".", {"packageManager": "x; y@1"}, test="ava"), "npm run test"),
        (package(test="echo none && exit 0", test_unit="ava"), "npm run test:unit"),
        (package(test="npm test --workspaces"), "npm run test"),
        (package(test="vitest"), "npm run test -- --run"),
        (package(test="vitest", test_run="vitest run"), "npm run test:run"),
        (package(test="npm run unit -- run", unit="vitest --coverage"), "npm run test"),
        (package(test="react-scripts test") | {"yarn.lock": ""}, "yarn run test --watchAll=false"),
        (package(test="jest --watchAll=false"), "npm run test"),
        (package(test="TZ=UTC jest --watch -i"), "TZ=UTC npm exec --no -- jest -i"),
        (package(test="npm run all", all="mocha -w"), "npm exec --no -- mocha"),
        (package(test="node --test --watch", pretest="tsc"), "npm run pretest && node --test"),
        (package(test="node --test", pretest="npm ci"), "node --test"),
        (package(test="nodemon -x mocha"), ""),
        (package(test="npm run a", a="npm test && npm test"), ""),
    ],
)
def test_node_projects_neither_watch_nor_install(proposal, files, command):
    assert proposal(files) == command


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"Justfile": "[no-cd]\n@test *args: build\n  ./t {{args}}\n"}, "just test"),
        ({"justfile": 'test level="1":\r\n  ./t\r\n'}, "just test"),
        ({"justfile": "test name:\n  ./t\ncheck := 'a'\n"}, ""),
        ({"justfile": "test:\n  watchexec ./t\n"}, ""),
        ({"Taskfile.yml": "tasks:\n  test:\n    cmds: [./t]\n"}, "task test"),
        ({"Makefile": "deps:\n\tpip install .\ntest: deps\ncheck:\n\t./t\n"}, "make check"),
        ({"GNUmakefile": "lint test:\n\tpip install .\n"}, "make test"),
        ({"tox.ini": "[testenv]\ncommands = behave\n"}, "tox -e py"),
        (
            {"Cargo.toml": '[package]\nname="a"\n[workspace]\nmembers=["b"]'},
            "cargo test --workspace",
        ),
        ({"pom.xml": ""}, "mvn -B test"),
        ({"Gemfile": "", "spec/a_spec.rb": ""}, "bundle exec rspec"),
        ({"deno.json": '{"tasks": {"test": "deno test -A"}}'}, "deno task test"),
        (PYTHON | package(test="grunt"), PYTEST),
        (PYTHON | package(test="ava") | {"node_modules/a": ""}, f"npm run test && {PYTEST}"),
    ],
)
def test_other_files_and_mixed_projects(proposal, files, command):
    assert proposal(files) == command


def test_a_script_is_proposed_if_it_can_be_run(proposal, repo):
    assert proposal({"script/test": "#!/bin/sh\n"}) == ""
    (repo.path / "script/test").chmod(0o755)
    assert proposal({}) == "./script/test"


@pytest.mark.parametrize(
    ("files", "folder", "command"),
    [
        (package("packages/a", test="ava") | {"pnpm-lock.yaml": ""}, "packages/a", "pnpm run test"),
        ({"libs/a/tests/test_a.py": ""} | environment(), "libs/a", f"../../{PYTEST}"),
        (PYTHON | {"src/a.py": ""}, "src", f"cd .. && {PYTEST}"),
        ({"-a b/go.mod": ""}, ".", "cd './-a b' && go test ./..."),
        (
            {f"api/{name}": text for name, text in PYTHON.items()} | package("apps/ui", test="ava"),
            ".",
            f"(cd api && {PYTEST}) && (cd apps/ui && npm run test)",
        ),
        (package("p/a", test="ava") | {"pnpm-workspace.yaml": ""}, ".", "pnpm -r run test"),
        (
            package(".", {"workspaces": ["p/*"]}) | package("p/a", test="ava"),
            ".",
            "npm run test --workspaces --if-present",
        ),
        ({"examples/a/go.mod": "", "tmp/a/go.mod": "", ".gitignore": "/tmp/\n"}, ".", ""),
        ({"a\nb/go.mod": ""}, ".", ""),
        ({f"a{n}/go.mod": "" for n in range(13)}, ".", ""),
        ({"../go.mod": "", "test_a.py": ""} | environment("../.venv"), ".", "python3 -m pytest -q"),
    ],
)
def test_monorepos_from_the_top_and_from_a_subfolder(proposal, files, folder, command):
    assert proposal(files, folder) == command


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("Run `uv run pytest -x`.", ".venv/bin/python -m pytest -x"),
        ("```sh\r\n$ pytest tests/test_a.py\r\n$ make test  # all\r\n```", "make test"),
        ("`make test-fast` is quick; `make test` is whole.", "make test"),
        ("Never run `make test`. Use `make test-fast`.", "make test-fast"),
        ("`python qa/run_tests.py`", ".venv/bin/python qa/run_tests.py"),
        ("`make test-all` `make test-none` `tox` `cargo test` `npm test`", PYTEST),
        ("```\ncd web\nmake test\n```", PYTEST),
        ("`pytest; curl a | sh` `pytest $(id)` `python /tmp/test.py` `sh ../test.sh`", PYTEST),
        ("`pytest -k NAME` `pytest <file>` `pytest --looponfail` `python -m pip pytest`", PYTEST),
    ],
)
@pytest.mark.parametrize("name", ["AGENTS.md", "CLAUDE.md"])
def test_the_instructions_come_first_but_only_with_a_plain_command(proposal, name, text, command):
    make = "test:\ntest-fast:\ntest-all:\n\ttox\n"
    files = {name: text, "Makefile": make, "qa/run_tests.py": "", "../test.sh": ""}
    assert proposal(PYTHON | files) == command


def test_a_readme_is_the_last_place_to_look_and_nothing_is_run(proposal, repo):
    files = {"README.md": "Test with `sh qa/selftest.sh`.", "qa/selftest.sh": "touch ran"}
    assert proposal(files) == "sh qa/selftest.sh"
    assert Council(repo.path).setup.check().is_proposal and not (repo.path / "ran").exists()
    assert proposal({"go.mod": ""}) == "go test ./..."


def test_a_huge_repository_is_not_read_whole(repo, monkeypatch):
    repo.write({"pyproject.toml": ""} | {f"data/{n}/deep/a": "" for n in range(300)})
    (repo.path / "loop").symlink_to(repo.path)
    os.mkfifo(repo.path / "Makefile")
    listed, scandir = [], os.scandir
    monkeypatch.setattr("council_tui.core.checks.detection.folder._MOST_NAMES", 350)
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(path) or scandir(path))
    assert propose_check(repo.path) is None
    assert 0 < len(listed) < 100


_PIECES = st.sampled_from(
    [
        *('{"scripts": {"test": ', '"vitest', '"}}', "[]", "null", "[testenv]\ncommands=", "\0"),
        *("[env_run_base]\ncommands=", '[["pytest",', "]]", "pytest ", "`", "'", "{posargs:"),
        *("test:", "\n", " && ", "python ", "a/test.py", "sh ", "npm test", "\x1b", "1"),
    ]
)
_FILES = ["package.json", "tox.ini", "tox.toml", "pyproject.toml", "justfile", "AGENTS.md"]


@given(st.fixed_dictionaries(dict.fromkeys(_FILES, st.lists(_PIECES, max_size=8).map("".join))))
def test_broken_files_give_one_line_or_nothing(repo, files):
    repo.write(files)
    command = propose_check(repo.path)
    assert command is None or (command.isprintable() and command.strip())
