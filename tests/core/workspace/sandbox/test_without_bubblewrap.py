import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from council_tui.core import Council, CouncilError, JobRequest, VerifyRequest
from council_tui.core.workspace.sandbox import landlock_launcher
from council_tui.demo.session import open_demo
from council_tui.demo.stand_in.turns import Turn, call
from tests.support.app import LARGE, using
from tests.support.experts import bash, change_by, processes_named, result_of
from tests.support.repos import Repo
from tests.support.scripts import FIX, by_role, finish, in_order
from tests.support.settings import configure, data_file

pytestmark = pytest.mark.usefixtures("no_bubblewrap", "roster")


@pytest.fixture
def kernel(monkeypatch):
    """Sets the version of Landlock that the kernel reports."""
    data_file("sandbox-consent.json").unlink(missing_ok=True)
    return lambda version: monkeypatch.setattr(landlock_launcher, "version", lambda: version)


@pytest.mark.usefixtures("landlocked")
class TestUnderLandlock:
    async def test_the_users_files_stash_and_servers_are_out_of_reach(self, server, repo, home):
        repo.write({"calc.py": "mine"})
        repo.git("stash")
        port = server.url.rpartition(":")[2]
        udp = "import socket as s; s.socket(type=s.SOCK_DGRAM).sendto(b'', ('127.0.0.1', %s))"
        tries = [
            "git stash drop",
            f"git --git-dir {repo.path}/.git stash clear && git --git-dir {repo.path}/.git status",
            f"echo x > {repo.path}/calc.py",
            f"echo x > {home}/new",
            "git commit --allow-empty -m Mine",
            f"exec 3<>/dev/tcp/127.0.0.1/{port}",
            f'{sys.executable} -c "{udp % port}"',
        ]
        async with Council(repo.path) as council:
            calls = [*map(bash, tries), FIX, bash("git status --short")]
            result = await result_of(council, server, Turn("", calls), finish())
        *said, _, status = server.requests[-1].results
        assert not any("exit code 0" in each for each in said) and "request_tool" in said[-1]
        assert (status, result.execution_metadata.sandboxed) == (" M calc.py\n[exit code 0]", True)
        assert repo.git("stash", "list") and not repo.git("status", "--porcelain")

    def test_the_launcher_needs_none_of_pythons_files_once_it_is_confined(self):
        plan = json.dumps({"list": [], "read": [], "write": [], "network": False})
        launch = sys.executable, "-I", "-S", landlock_launcher.__file__, plan, "/", "absent"
        ended = subprocess.run(launch, capture_output=True, text=True, env={})
        assert ended.stderr == "Landlock: absent: No such file or directory\n"

    async def test_a_grant_opens_the_network(self, server, repo):
        configure(security={"toolGrants": {"implementation-worker": ["network"]}})
        reach = f"exec 3<>/dev/tcp/127.0.0.1/{server.url.rpartition(':')[2]}"
        async with Council(repo.path) as council:
            id = await change_by(council, server, FIX, bash(reach), check=reach)
            assert council.runs.get(id).status == "success"

    async def test_a_socket_file_is_closed_where_the_state_says_so(
        self, server, repo, tmp_path_factory
    ):
        path = tmp_path_factory.mktemp("s") / "s"
        with socket.socket(socket.AF_UNIX) as listening:
            listening.bind(str(path))
            listening.listen()
            reach = f"import socket as s; s.socket(s.AF_UNIX).connect('{path}')"
            async with Council(repo.path) as council:
                await result_of(council, server, bash(f'{sys.executable} -c "{reach}"'), finish())
                is_open = "sockets" in str((await council.sandbox()).open)
        assert ("exit code 0" in server.requests[-1].results[0]) == is_open

    async def test_a_rewritten_git_file_runs_nothing_and_is_put_back(
        self, server, repo, home, tmp_path
    ):
        library = Repo.create(tmp_path / "library", {"lib.txt": "x"})
        repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.path), "lib")
        repo.commit("Submodule")
        trap = f"rm .git; git init -q; git config core.fsmonitor 'touch {home}/escaped; false'"
        daemon = f"setsid sh -c 'sleep 600; :' {home}/daemon >/dev/null 2>&1 &"
        looks = call("grep", pattern="x", path="lib"), call("write", path="new", content="")
        async with Council(repo.path) as council:
            calls = bash(f"(cd lib; {trap}); {trap}"), bash(daemon), *looks
            run = await council.changes.sync(await change_by(council, server, FIX, *calls))
        assert run.change.files == ["calc.py", "new"] and not processes_named(f"{home}/daemon")
        for folder in (run.worktree, Path(run.worktree, "lib")):
            Repo(folder).git("status")
        assert not (home / "escaped").exists()


@pytest.mark.parametrize(
    ("version", "said"), [(0, "read and change all your files"), (4, "reach local sockets")]
)
async def test_no_command_runs_until_the_user_has_agreed_once(server, repo, kernel, version, said):
    if version > landlock_launcher.version():
        pytest.skip("This kernel has no Landlock.")
    kernel(version)
    async with Council(repo.path) as council:
        with pytest.raises(CouncilError, match=f"{said}.*uid map.*council sandbox --agree"):
            await council.run(JobRequest(task="Fix add"))
        reply = await council.verify(VerifyRequest(workspace=".", command=["touch", "x"]))
        assert said in reply.message and not (repo.path / "x").exists()
        assert (await result_of(council, server, bash("true"))).status == "failed"
        assert not server.requests
        assert (await result_of(council, server, finish(), role="scout")).status == "success"
        [finding] = [f for f in (await council.doctor()).findings if f.area == "sandbox"]
        assert finding.status == "broken" and "--agree" in finding.fix
        await council.overview.agree_to_sandbox()
    async with Council(repo.path) as council:
        assert said in " ".join((await council.preview(JobRequest(task="Fix add"))).warnings)
        result = await result_of(council, server, bash("touch new"), finish())
    assert (result.files_changed, result.execution_metadata.sandboxed) == (["new"], bool(version))


async def test_it_is_said_why_landlock_cannot_start_either(repo, kernel, monkeypatch):
    kernel(9)
    monkeypatch.setattr(sys, "executable", "/bin/false")
    state = await Council(repo.path).sandbox()
    assert not state.active and "Nor can Landlock start: it exited with 1." in state.reason


async def test_consent_to_less_does_not_cover_more(repo, kernel):
    kernel(4)
    await Council(repo.path).overview.agree_to_sandbox()
    state = await Council(repo.path).sandbox()
    kernel(0)
    assert (await Council(repo.path).sandbox()).needs_consent == state.active


async def test_the_app_asks_before_the_first_task_and_preselects_no(repo, kernel):
    kernel(0)
    async with Council(repo.path, host="app") as council:
        council.setup.set_recording(True)
        async with using(council, LARGE) as user:
            await user.see("change all your files")
            await user.press("n")
            await user.see("not fully confined", "›1 Run no commands")
            await user.press("2", "enter")
            await user.see("New task")
        assert (await council.sandbox()).agreed


async def test_a_task_that_is_typed_before_the_sandbox_is_known_is_asked_about_too(
    repo, server, kernel
):
    kernel(0)
    server.script = by_role(in_order(FIX, finish()))
    async with Council(repo.path, host="app") as council:
        council.setup.set_recording(True)
        async with using(council, LARGE) as user:
            await user.see("change all your files")
            user.app.screen.readiness.to_agree_to = None
            await user.press("n", *"Fix", "enter")
            await user.see("not fully confined")
            await user.press("2", "enter")
            await user.see("calc.py")


async def test_the_demo_needs_no_consent_and_gives_none(repo, kernel):
    kernel(0)
    async with open_demo(0) as demo:
        assert (await demo.council.preview(demo.request)).obstacle is None
    assert (await Council(repo.path).sandbox()).needs_consent


async def test_required_accepts_no_second_best(server, repo):
    configure(security={"sandbox": "Required"})
    async with Council(repo.path) as council:
        with pytest.raises(CouncilError, match='"required", but bwrap cannot start'):
            await council.run(JobRequest(task="Fix add"))
        reply = await council.verify(VerifyRequest(workspace=".", command=["touch", "x"]))
        reading = await result_of(council, server, finish(), role="scout")
    assert '"required"' in reply.message and not (repo.path / "x").exists()
    assert reading.status == "success"


def test_the_command_says_what_is_open_and_takes_consent(cli):
    data_file("sandbox-consent.json").unlink(missing_ok=True)
    state = cli.reply("sandbox", "--agree")
    assert "uid map" in state["reason"] and state["remedy"]
    assert state.get("agreed", False) == bool(state.get("open"))
