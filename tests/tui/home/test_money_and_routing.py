from council_tui.core import Council
from council_tui.demo.stand_in.turns import call
from tests.support.app import LARGE, using
from tests.support.experts import result_of
from tests.support.scripts import FIX, finish, in_order, spendthrift
from tests.support.settings import configure, edit_members, save, set_policy, spent


async def test_a_job_pauses_at_its_budget_and_goes_on_with_a_new_one(repo, roster, server):
    edit_members(roster, max_tokens=10_000)
    configure(routing={"maxExperts": 1})
    set_policy(system={"deny": ["claude"]})
    server.script = in_order(*[spendthrift] * 3, FIX, finish())
    async with Council(repo.path, host="app") as council:
        council.setup.set_recording(True)
        async with using(council) as user:
            await user.press("n", *"Tidy", "tab", "tab", *"0,05")
            await user.see_prose("The budget is an amount in dollars")
            await user.press("ctrl+u", *"0.05")
            await user.see("1 cannot sit")
            await user.press("enter")
            await user.see_question("might pass the budget")
            await user.press("escape")
            await user.see("paused", "$0.04 of $0.05", "$0.04 today")
            await user.press("a")
            await user.see_question("Another amount")
            await user.press("3", *"0.5", "enter")
            await user.see("Ready for review", "$0.06 of $0.50")
            await user.press("w")
            await user.see("Why small sits as worker", "the route policy denies it")
            await user.press("escape", "U")
            await user.see("100% of 1 run succeeded", "open/small", f"${spent():.2f}")


async def test_guardrails_and_a_plans_share_show_where_the_work_is(council, server):
    configure(billing={"providers": {"open": {"billingType": "subscription"}}})
    set_policy(providers={"open": {"dailyTokenCap": 100_000}})
    misses = [call("read", path=name) for name in "abc"]
    async with using(council, LARGE) as user:
        result = await result_of(
            council, server, *misses, finish(), role="scout", model="open/small"
        )
        share = f"plan {result.execution_metadata.usage.tokens / 100_000:.0%}"
        await user.see("3 tool calls in a row have failed. Council has nudged it.", share, "· plan")
        assert "today" not in user.text


async def test_work_goes_on_under_the_last_good_version_of_each_file(council, server, roster):
    configure(profiles={"models": {"claude/large": {"disabled": True}}})
    set_policy()
    async with using(council, LARGE) as user:
        roster.write_text("{")
        save("council-config.json", {"routing": {"maxExperts": 99}})
        save("route-policy.json", {"system": {"deny": 7}})
        save("council-compositions.json", {"compositions": [{"name": "c", "roles": {"cook": []}}]})
        save("model-assessment.json", {"models": {"a/b": {"coding": 11}}})
        keys = "roster.json", "routing.maxExperts", "system.deny", "roles.cook", "a/b.coding"
        await user.see(*keys, "⊘ large")
        await user.start_task("Tidy calc")
        await user.see("✓ worker", "W shows")
        assert [request.model for request in server.requests] == ["small"]
        await user.press("W")
        await user.see("Warnings", *keys[1:])
