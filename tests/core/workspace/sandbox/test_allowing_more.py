import os
import shutil
import socket
import sys
import threading

import pytest

from council_tui.core import Answer, Council
from council_tui.demo.stand_in.turns import Turn, call
from tests.support import projects
from tests.support.app import LARGE, using
from tests.support.experts import bash, change_by, question_of, result_of, start
from tests.support.repos import Repo
from tests.support.scripts import FIX, finish
from tests.support.settings import configure, load
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("either_sandbox", "roster")


@pytest.fixture
def needs(home, monkeypatch):
    """A command that takes a file and a variable of the user's."""
    Repo(home).write({"fixtures/data": "rows\n", ".ssh/id": ""})
    monkeypatch.setenv("DATABASE_URL", "mine")
    return f'cat {home}/fixtures/data; test $? = 0 -a "$DATABASE_URL" = mine'


async def test_the_settings_add_paths_and_variables(server, repo, home, needs):
    configure(security={"readPaths": ["~"], "passEnv": ["DATABASE_URL", "STAND_IN_KEY"]})
    closed = f"! cat {home}/.ssh/id && ! touch {home}/fixtures/new && test -z $STAND_IN_KEY"
    async with Council(repo.path) as council:
        id = await change_by(council, server, FIX, bash(needs), bash(closed), check=needs)
        assert council.runs.get(id).change.check.status == "passed"


@pytest.mark.parametrize("is_short", [False, True])
async def test_a_writer_is_told_which_and_one_answer_allows_each(
    server, repo, home, needs, is_short
):
    wants = [f"read:{home}/fixtures/data", "env:DATABASE_URL"]
    typed = [each.replace(str(home), "~") for each in wants] if is_short else wants
    asks = [call("request_tool", tool=each, reason="Tests") for each in typed]
    async with Council(repo.path) as council:
        handle = await start(
            council, server, bash(needs), *asks, bash(needs), finish(), check=needs
        )
        for number, want in enumerate(wants, 1):
            assert (await question_of(council, handle.id, number)).request.tool == want
            await council.runs.respond(handle.id, Answer(kind="tool_approval", scope="persistent"))
        assert (await handle).status == "success"
    before, *_, after = server.requests[-1].results
    assert all(f'"{each}"' in before for each in wants) and after == "rows\n[exit code 0]"


async def test_logins_and_councils_own_files_are_neither_suggested_nor_granted(
    server, repo, home, needs, roster
):
    wants = [
        f"read:{each}" for each in (home / ".ssh/id", "~/.ssh/id", home, "~/", roster, "x")
    ] + ["env:STAND_IN_KEY"]
    asks = Turn("", [call("request_tool", tool=each) for each in wants])
    async with Council(repo.path) as council:
        await result_of(council, server, bash(f"cat {home}/.ssh/id {roster}"), asks, finish())
    looked, *answers = server.requests[-1].results
    assert "withholds" not in looked and all("cannot be granted" in each for each in answers)


async def test_one_key_in_the_workspace_screen_allows_what_the_check_lacks(repo, home, needs):
    async with Council(repo.path, host="app") as council:
        council.setup.set_recording(True)
        council.setup.confirm_check(needs)
        async with using(council, LARGE) as user:
            await user.press("i")
            await user.see("r runs it")
            await user.press("r")
            await user.see("The tests cannot run here", "a lets all commands have")
            await user.press("a")
            await user.see("the check passes")
    allowed = load("council-config.json")["security"]
    assert (allowed["readPaths"], allowed["passEnv"]) == (
        [f"{home}/fixtures/data"],
        ["DATABASE_URL"],
    )


def test_the_command_line_allows_it_too(cli, needs):
    shown = cli.shown("workspace", "--check", needs, "--run-check", code=1)
    assert "--allow lets all commands have" in shown
    assert cli.reply("workspace", "--allow", "--run-check")["check"]["result"]["status"] == "passed"


async def test_toolchains_are_found_through_links_launchers_and_environments(
    server, repo, home, monkeypatch
):
    mine = Repo(home)
    projects.run_in(mine, sys.executable, "-m", "venv", "--without-pip", "pipx/tool")
    projects.script(mine, ".local/bin/launched", f"#!{home}/pipx/tool/bin/python\nprint(1)\n")
    projects.script(mine, "kit-2/bin/linked", '#!/bin/sh\ncat "$(dirname $(realpath $0))/../lib/x"')
    projects.link(mine, "kit", "kit-2")
    projects.link(mine, ".local/bin/linked", "../../kit/bin/linked")
    mine.write({"kit-2/lib/x": "", "jdk/release": "", "library/module.py": ""})
    monkeypatch.setenv("PATH", f"{home}/.local/bin:{os.environ['PATH']}")
    monkeypatch.setenv("JAVA_HOME", str(home / "jdk"))
    repo.commit("Ignore", {".gitignore": ".venv\n"})
    projects.venv(repo, home / "library")
    command = "launched && linked && cat $JAVA_HOME/release && python -c 'import module'"
    async with Council(repo.path) as council:
        await result_of(council, server, bash(command), finish())
    assert server.requests[-1].results == ["1\n[exit code 0]"]


async def test_sockets_that_come_and_go_break_no_command(server, repo, tmp_path_factory):
    folder, done = tmp_path_factory.mktemp("s"), threading.Event()
    configure(security={"readPaths": [str(folder)]})

    def churn():
        while not done.is_set():
            with socket.socket(socket.AF_UNIX) as each:
                each.bind(str(folder / "s"))
                done.wait(0.004)
                (folder / "s").unlink()
            done.wait(0.004)

    (churning := threading.Thread(target=churn)).start()
    try:
        async with Council(repo.path) as council:
            for _ in range(8):
                id = await change_by(council, server, FIX, bash("true"), check="true")
                assert council.runs.get(id).status == "success"
    finally:
        done.set()
        churning.join()


@pytest.mark.parametrize(("downs", "checked"), [(1, True), (2, False)])
async def test_the_merge_dialog_allows_it_or_merges_anyway(server, repo, needs, downs, checked):
    async with Council(repo.path, host="app") as council:
        council.setup.set_recording(True)
        await change_by(council, server, FIX, check=needs)
        async with using(council, LARGE) as user:
            await user.review()
            await user.press("m")
            await user.see("›Run the check again", "Allow what it lacks")
            await user.press(*["down"] * downs, "enter")
            if checked:
                await user.see("›Commit to main")
                await user.press("enter")
            await until(lambda: repo.git("log", "-1", "--format=%s") == "Fix add")
    assert ("passEnv" in load("council-config.json")["security"]) == checked


async def test_tools_settings_still_work_without_their_logins(server, repo, home, monkeypatch):
    if not (shutil.which("cargo") and shutil.which("uv")):
        pytest.skip("It takes cargo and uv.")
    monkeypatch.setenv("RUSTUP_HOME", projects.RUSTUP)
    monkeypatch.setenv("EXPERT_COUNCIL_WORKTREES", str(home / "state"))
    index = '[[index]]\nname = "mine"\nurl = "https://me:pw@index.test/"\nexplicit = true\n'
    Repo(home).write({".cargo/config.toml": "[build]\njobs = 1\n", ".config/uv/uv.toml": index})
    Repo(home).write({"ignored": ".idea\n"})
    repo.git("config", "--global", "core.excludesFile", "~/ignored")
    repo.commit("Crate", {"Cargo.toml": '[package]\nname = "a"\n', "src/lib.rs": ""})
    command = "cargo locate-project && uv cache dir && touch .idea && git check-ignore .idea"
    async with Council(repo.path) as council:
        await result_of(council, server, bash(command), finish())
    assert server.requests[-1].results[0].endswith(".idea\n[exit code 0]")
