from tests.support.app import using
from tests.support.bases import HeldCheck
from tests.support.experts import Gate
from tests.support.scripts import FIX, by_role, finish, in_order
from tests.support.waiting import until


async def test_hundreds_of_items_scroll_and_each_can_be_switched(council, repo):
    repo.commit("Rules", {".gitignore": "*.so\n", "AGENTS.md": "Be brief.\n"})
    last = "z[bold]\x1b[31m" + "long" * 20 + "end.so"
    repo.write(dict.fromkeys([*(f"m{n:03}.so" for n in range(300)), last], ""))
    async with using(council) as user:
        await user.press("i")
        await user.see("[x] m000.so", "1 of 301", "AGENTS.md", "No check is set")
        await user.press("space", "down", "space", "space", "end", "enter")
        await user.see("[ ] z[bold]␛[31m", "end.so", "301 of 301", "2 off", without="m000.so")
        await until(
            lambda: [e.path for e in council.overview.borrowed() if not e.on] == ["m000.so", last]
        )


async def test_a_proposal_waits_for_its_key_and_the_check_can_be_changed(council, repo):
    repo.commit("Make", {"Makefile": "test:\n\t@echo '1 failed, 2 passed in 1s'; false\n"})
    async with using(council) as user:
        await user.press("n")
        await user.see("^g confirms this command")
        await user.press("escape", "i")
        await user.see("proposed, not confirmed", "$ make test", "r confirms and runs it")
        assert not any(council.data_directory.rglob("baselines/*"))
        await user.press("r")
        await user.see("Check · confirmed", "a test fails: 1 failed, 2 passed")
        await user.press("c")
        await user.type(" || true")
        await user.press("enter")
        await user.see("$ make test || true", "r runs it")
        await user.press("escape", "n")
        await user.see("make test || true", "✓ On the base")


async def test_the_check_outlives_the_screen_until_it_is_stopped(council, home, unconfined):
    council.setup.confirm_check((held := HeldCheck(home)).command)
    async with using(council) as user:
        await user.press("i")
        await user.see("r run check")
        await user.press("r")
        await held.started()
        await user.press("escape", "i")
        await user.see("Running the check", "x stop")
        await user.press("x")
        await user.see("The check was stopped", "r run check")
    assert len(held.starts) == 1
    await until(lambda: not held.is_alive)


async def test_the_menu_runs_a_typed_command_only_on_its_key(council, home, unconfined):
    async with using(council) as user:
        await user.press("n", "tab")
        await user.see("With no check")
        await user.type(f"touch {home}/ran; no-such-runner")
        await user.see("^g confirms this command")
        await user.settle()
        assert not (home / "ran").exists() and not council.setup.check().command
        await user.press("ctrl+g")
        await user.see("The tests cannot run here")
        await user.press("2")
        await user.see("^g confirms this command", without="cannot run")
    assert (home / "ran").exists()


async def test_the_menu_starts_a_confirmed_check_once_for_the_job(
    council, server, home, unconfined
):
    council.setup.confirm_check((held := HeldCheck(home)).command)
    server.script = by_role(in_order(FIX, finish()))
    async with using(council) as user:
        await user.press("n")
        await held.started()
        await user.type("Tidy calc")
        await user.see("Running the check on the base", " task ")
        await user.press("enter")
        await user.see("1 working")
        held.release()
        await user.see("Ready for review:")
        await user.press("n")
        await user.see("On the base, 7 passed")
    assert len(held.starts) == 1


async def test_a_live_job_says_at_once_that_its_tests_cannot_run(council, server):
    server.script = by_role(in_order(FIX, gate := Gate(finish())))
    async with using(council) as user:
        await user.start_task("Tidy calc", check="no-such-runner")
        await user.see("! The tests cannot run here", "i shows the workspace", "1 working")
        await user.press("i")
        await user.see("$ no-such-runner", "The tests cannot run here")
        gate.open()
        await user.press("escape")
        await user.see("Ready for review:", without="i shows the workspace")
