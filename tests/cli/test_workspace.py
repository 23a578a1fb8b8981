import signal

from tests.support.bases import HeldCheck
from tests.support.experts import Gate
from tests.support.scripts import FIX, by_role, finish, in_order
from tests.support.waiting import until


def test_the_check_and_the_items_are_set_and_shown(cli, repo):
    repo.commit("Rules", {".gitignore": "*.so\n", "AGENTS.md": "Be brief.\n"})
    repo.write({"[red]a.so": "", "b.so": ""})
    check = "test -e b.so && echo '2 passed in 1s'"
    assert "nope is not among" in cli.error("workspace", "--check", check, "--no-borrow", "nope")
    assert "No check is set" in cli.error("workspace", "--run-check")
    reply = cli.reply("workspace", "--check", check, "--no-borrow", "b.so", "--run-check", code=1)
    assert (reply["check"]["source"], reply["check"]["result"]["status"]) == ("confirmed", "failed")
    assert [each["on"] for each in reply["borrowed"]] == [True, False]
    shown = cli.shown("workspace", "--borrow", "b.so", "--no-borrow", "[red]a.so", "--run-check")
    for text in ("On the base, 2 passed", "[ ] [red]a.so", "[x] b.so", "AGENTS.md", "Sandbox"):
        assert text in shown
    assert cli.reply("workspace", "--no-check")["check"]["source"] == "none"


async def test_ctrl_c_leaves_no_worktree_or_process(cli, home, unconfined, tmp_path):
    held = HeldCheck(home)
    process = cli.start("workspace", "--check", held.command, "--run-check")
    await held.started()
    process.send_signal(signal.SIGINT)
    assert cli.end(process)[0] == 130
    assert list(tmp_path.glob("worktrees/*/*")) == []
    await until(lambda: not held.is_alive)


def test_run_says_that_the_tests_cannot_run_while_the_writer_works(cli, server):
    server.script = by_role(in_order(FIX, gate := Gate(finish())))
    with cli.terminal("run", "Tidy calc", "--check", "no-such-runner") as terminal:
        terminal.wait_for("! The tests cannot run here")
        assert "Running the check" not in terminal.text
        gate.open()
        assert terminal.wait_for_exit() == 1
