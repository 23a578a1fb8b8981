"""What was built from the checkout's sources never stands in for a change's."""

import json
import shutil

import pytest

from council_tui.core.workspace.borrowing_rules import is_made_from
from tests.support.experts import bash, result_of
from tests.support.projects import bulk, venv
from tests.support.scripts import FIX, finish

CHECK = "sh dist/calc.test.sh"
SOURCES = {"calc.test.sh": "grep -x 3 dist/sum.json && test -e dist/a.csv", "sum.json": "3\n"}
needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed.")


def built(repo, build="mkdir -p dist && cp src/* dist"):
    files = {
        f"{top}/{name}": text
        for top in ("src", "dist")
        for name, text in (SOURCES | {"a.csv": "1,2"}).items()
    }
    manifest = json.dumps({"scripts": {"build": build}})
    repo.commit("Project", files | {".gitignore": "dist\nout\n", "package.json": manifest})


async def checked(council, server, command, check=CHECK):
    await result_of(council, server, bash(command), finish(), check=check)
    return (await council.runs.all())[-1].change


@needs_npm
@pytest.mark.parametrize(
    "harm", ["echo false > src/calc.test.sh", "echo 4 > src/sum.json", "mv src/{sum,other}.json"]
)
async def test_any_input_of_a_build_counts(council, server, repo, harm):
    built(repo)
    assert (await checked(council, server, harm)).effect == "broke"


@needs_npm
async def test_a_folder_that_the_build_does_not_make_is_kept(council, server, repo):
    built(repo)
    repo.write({"out/page": ""})
    change = await checked(council, server, "date > src/new", f"{CHECK} && test -e out/page")
    assert change.effect == "still-passing"


@needs_npm
@pytest.mark.parametrize(
    ("build", "status"), [("test -e .env", "not-run"), ("test ! -e src/new", "failed")]
)
async def test_a_failed_build_is_the_changes_fault_only_if_the_base_builds(
    council, server, repo, build, status
):
    built(repo, f"{build} && cp -r src dist")
    assert (await checked(council, server, "date > src/new")).check.status == status


async def test_the_output_of_a_deleted_source_goes_with_it(council, server, repo):
    repo.commit("Project", {".gitignore": "*.js\n", "a.ts": "", "a.js": ""})
    assert (await checked(council, server, "mv a.ts b.ts", "test -e a.js")).effect == "broke"


def test_an_output_is_known_by_its_ending_and_its_place():
    pairs = (
        "s/a.js s/a.ts, a.d.ts a.tsx, x/a_pb2.py y/a.proto, c.h c.h.in, U.generated.ts U.graphql"
    )
    assert all(is_made_from(*pair.split()) for pair in pairs.split(","))
    others = "U.generated.ts U.tsx, x/index.d.ts y/index.ts, ab.js a.ts"
    assert not any(is_made_from(*pair.split()) for pair in others.split(","))


@pytest.mark.parametrize("filler", [0, 300])
@pytest.mark.parametrize(
    ("folder", "copy"),
    [("node_modules", ".pnpm/c@file+src+c/node_modules/c"), (".venv", "lib/p/site-packages/c")],
)
async def test_an_installed_copy_of_the_project_gets_the_change(
    council, server, repo, folder, copy, filler
):
    repo.commit("Project", {".gitignore": folder, "src/c/kept": "old", "src/c/gone": ""})
    record = json.dumps({"url": repo.path.as_uri(), "dir_info": {}})
    repo.write({f"{folder}/{copy}/kept": "old", f"{folder}/{copy}/gone": ""})
    repo.write({f"{folder}/lib/p/site-packages/c.dist-info/direct_url.json": record})
    bulk(repo, folder, filler)
    check = f"cd {folder}/{copy} && grep new kept && test ! -e gone"
    change = await checked(council, server, "echo new > src/c/kept; rm src/c/gone", check)
    assert (change.effect, repo.read(f"{folder}/{copy}/kept")) == ("fixed", "old")


async def test_a_check_may_remove_a_large_build_folder(council, server, repo):
    repo.commit("Ignore", {".gitignore": "build\n"})
    bulk(repo, "build", 5001)
    assert (
        await result_of(council, server, FIX, finish(), check="rm -rf build")
    ).status == "success"
    assert (repo.path / "build/filler").exists()


async def test_a_missing_build_tool_is_named_in_one_line(council, server, repo):
    files = {"setup.py": "import pybind11", "a.c": "", "a.so": ""}
    repo.commit("Native", files | {".gitignore": "*.so\n.venv\n"})
    venv(repo, ".")
    summary = (await checked(council, server, "date > a.c", "true")).check.summary
    assert summary.endswith("No module named 'pybind11'). Install pybind11 in your checkout.")
