import re
import sys

import pytest

from council_tui.core import Answer
from council_tui.core.workspace.exact_paths import read_exactly, write_exactly
from council_tui.demo.stand_in.turns import call
from tests.support.awkward import is_running
from tests.support.experts import (
    another_process,
    bash,
    hanging_pid,
    processes_named,
    question_of,
    result_of,
    start,
)
from tests.support.scripts import finish, in_order
from tests.support.waiting import until

SERVER = """\
import http.server as h, pathlib
server = h.HTTPServer(("127.0.0.1", 0), h.SimpleHTTPRequestHandler)
pathlib.Path("port").write_text(str(server.server_port))
server.serve_forever()
"""
FETCH = (
    f"until test -s port; do sleep 0.05; done; {sys.executable} -c "
    '"from urllib.request import urlopen; '
    "print(urlopen('http://127.0.0.1:$(cat port)/calc.py').read())\""
)


@pytest.fixture(params=["confined", "unconfined"])
def either(request):
    request.getfixturevalue(request.param)


def read_the_log(request):
    return call("read", path=re.search(r"read (\S+)\]", request.results[0])[1])


@pytest.mark.usefixtures("either")
async def test_a_server_lives_until_the_expert_ends_and_its_output_can_be_read(
    council, server, repo, home
):
    repo.commit("Server", {"serve.py": SERVER})
    serve = bash(f"{sys.executable} -u serve.py {home}/serving &")
    await result_of(council, server, serve, bash(FETCH), read_the_log, finish())
    started, fetched, log = server.requests[-1].results
    assert "still running" in started and "return a - b" in fetched and "GET /calc.py" in log
    assert not processes_named(f"{home}/serving")


@pytest.mark.usefixtures("either")
async def test_a_later_command_can_stop_it_and_a_timeout_spares_it(council, server):
    await result_of(
        council,
        server,
        bash("sleep 600 & echo $! > pid"),
        bash("sleep 600", timeout=0.2),
        bash("kill $(cat pid) && while kill -0 $(cat pid); do sleep 0.05; done"),
        finish(),
    )
    assert "timed out" in server.requests[-1].results[1]
    assert "exit code 0" in server.requests[-1].results[2]


@pytest.mark.usefixtures("confined")
async def test_killing_everything_in_sight_leaves_the_shell(council, server):
    await result_of(council, server, bash("kill -9 1 -1; kill -INT 1"), bash("echo on"), finish())
    assert server.requests[-1].results[1] == "on\n[exit code 0]"


@pytest.mark.usefixtures("confined")
async def test_the_expert_is_told_when_a_grant_of_the_network_stops_it(council, server):
    asking = call("request_tool", tool="network", reason="Needed")
    handle = await start(council, server, bash("sleep 600 &"), asking, bash("true"), finish())
    await question_of(council, handle.id)
    await council.runs.respond(handle.id, Answer(kind="tool_approval", scope="once"))
    await handle
    assert "were stopped, since the network changed" in server.requests[-1].results[2]


@pytest.mark.usefixtures("either", "roster")
async def test_it_dies_with_councils_process(server, repo):
    left = """sh -c 'sleep 600; :' "$GIT_CEILING_DIRECTORIES/home/hanging" &"""
    server.script = in_order(bash(left), bash("sleep 600"))
    work = "await (await council.delegate(Assignment(role='debugger', task='Tidy')))"
    async with another_process(repo, work) as other:
        pid = await hanging_pid()
        await until(lambda: len(server.requests) == 2)
        other.kill()
    await until(lambda: not is_running(pid))


def test_a_link_that_appears_after_a_path_was_resolved_is_not_followed(tmp_path, home):
    (home / "private").write_text("Mine")
    (tmp_path / "folder").symlink_to(home)
    (tmp_path / "file").symlink_to(home / "private")
    for path in (tmp_path / "folder/private", tmp_path / "file"):
        with pytest.raises(OSError, match=r"Not a directory|symbolic links"):
            read_exactly(path)
    with pytest.raises(NotADirectoryError):
        write_exactly(tmp_path / "folder/private", b"")
    assert (home / "private").read_text() == "Mine"


async def test_a_folder_that_is_swapped_over_and_over_leaks_nothing(use, repo, home):
    (home / "note").write_text("needle PRIVATE\n")
    repo.write({"real/note": "needle\n"})
    swap = f"while :; do mv real d; mv d real; ln -s {home} d; rm d; done"
    await use("bash", command=f"({swap}) >/dev/null 2>&1 &")
    for _ in range(40):
        said = [await use("read", path="d/note"), await use("grep", pattern="needle", path="d")]
        assert "PRIVATE" not in str(said)
