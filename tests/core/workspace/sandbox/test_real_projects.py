"""Ordinary projects build and test inside, with whichever toolchains the machine has."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from council_tui.core import Council
from council_tui.demo.stand_in.turns import call
from tests.support.experts import bash, change_by

# Each test gets a home of its own, which is not where rustup keeps its toolchains.
_RUSTUP = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")
PROJECTS = {
    "python": (
        f"{sys.executable} -m pytest -q --disable-plugin-autoload",
        "calc.py",
        {"test_calc.py": "from calc import add\ndef test_add(tmp_path): assert add(1, 2) == 3\n"},
    ),
    "npm": (
        "npm test",
        "calc.js",
        {
            "package.json": '{"scripts": {"test": "node calc.test.js"}}',
            "calc.js": "exports.add = (a, b) => a - b\n",
            "calc.test.js": "require('assert').equal(require('./calc').add(1, 2), 3)\n",
        },
    ),
    "cargo": (
        f"RUSTUP_HOME={_RUSTUP} cargo test -q --lib",
        "src/lib.rs",
        {
            ".gitignore": "target\nCargo.lock\n",
            "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 { a - b }\n"
            "#[test] fn adds() { assert_eq!(add(1, 2), 3) }\n",
        },
    ),
    "go": (
        "go test ./...",
        "calc.go",
        {
            "go.mod": "module calc\n",
            "calc.go": "package calc\nfunc Add(a int, b int) int { return a - b }\n",
            "calc_test.go": 'package calc\nimport "testing"\n'
            "func TestAdd(t *testing.T) { if Add(1, 2) != 3 { t.Fail() } }\n",
        },
    ),
    "uv": (
        "uv run --offline python -c 'import calc; assert calc.add(1, 2) == 3'",
        "calc.py",
        {
            ".gitignore": ".venv\nuv.lock\n",
            "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\n',
        },
    ),
}


@pytest.mark.timeout(400)
@pytest.mark.usefixtures("confined")
@pytest.mark.parametrize("tool", PROJECTS)
async def test_it_builds_and_tests(server, repo, roster, tool, request):
    if tool != "python" and not shutil.which(tool):
        pytest.skip(f"{tool} is not installed.")
    if tool == "go":
        request.getfixturevalue("warm_go_cache")
    command, source, files = PROJECTS[tool]
    repo.commit("Project", files)
    fix = call("edit", path=source, old_text="a - b", new_text="a + b")
    async with Council(repo.path) as council:
        run = council.runs.get(await change_by(council, server, fix, bash(command), check=command))
    assert (run.sandboxed, run.change.effect, run.change.files) == (True, "fixed", [source])
