from council_tui.core import Assignment
from tests.support.app import LARGE, using
from tests.support.experts import Gate, bash, change_by
from tests.support.scripts import ASK, FIX, finish, in_order


async def test_an_expert_that_is_waiting_comes_into_view(council, server):
    asking, busy = Gate(ASK), Gate(finish())
    server.script = lambda request: (asking if "Ask" in request.said[0] else busy)(request)
    async with using(council) as user:
        await council.delegate(Assignment(role="planner", task="Stay busy"))
        await council.delegate(Assignment(role="scout", task="Ask me"))
        await user.see("←→ 1 more")
        await user.press("1")
        await user.see("1 ▶ planner ·")
        asking.open()
        await user.see_question("Tabs or spaces?")
        await user.press("escape")
        await user.see("2 ◆ scout · waiting on you")
    busy.open()


async def test_a_task_that_the_user_starts_comes_into_view_past_a_busy_expert(council, server):
    server.script = busy = Gate(finish())
    async with using(council) as user:
        await council.delegate(Assignment(role="planner", task="Stay busy"))
        await user.see("1 ▶ planner ·")
        await user.press("1", "up")
        await user.start_task("Tidy calc")
        await user.see("▌task Tidy calc")
        await user.press("1")
        await user.see("▌task Stay busy")
    busy.open()


async def test_a_file_that_experts_and_the_user_all_change_is_pointed_out(council, server, repo):
    await change_by(council, server, FIX)
    server.script = in_order(FIX, bash("sleep 600"))
    async with using(council, LARGE) as user:
        for role in ("implementation-worker", "implementation-worker", "debugger"):
            await council.delegate(Assignment(role=role, task="Fix add"))
        repo.write({"calc.py": "mine\n"})
        await user.see("! calc.py is being changed by you, ", "workers 1, 2", "debugger 3")
        await user.see(" and 1 unmerged change")


async def test_an_expert_whose_process_died_is_shown_as_interrupted(council, staging):
    staging.begin(staging.run("exec_1"))
    async with using(council) as user:
        await user.see("1 working")
        staging.close()
        await user.see("interrupted", "b follow up", without="1 working")
