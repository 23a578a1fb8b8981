"""What can be done with a model of the roster."""

from tests.support.app import LARGE, using
from tests.support.experts import result_of
from tests.support.scripts import capable, refusing


async def open_model(user, name):
    await user.click(name)
    await user.see("Billing")


async def test_a_marker_shows_in_the_roster_and_can_be_lifted_there(council, server):
    async with using(council) as user:
        await result_of(
            council, server, refusing("Slow down. " * 40, 429), role="scout", model="open/small"
        )
        await user.see("◌ small", "limited 2 min")
        await user.press("b")
        await user.see_prose("claude/large is the best eligible model")
        await user.press("escape")
        await open_model(user, "◌ small")
        await user.see("HTTP 429", "Try it again now", "pgdn more", without="Ratings")
        await user.press("pagedown")
        await user.see("Ratings")
        await user.press("enter")
        await user.see("● small")


async def test_a_model_is_calibrated_from_the_roster_after_its_cost_is_shown(council, server):
    server.script = capable
    async with using(council, LARGE) as user:
        await open_model(user, "● small")
        await user.press("enter")
        await user.see("Calibrate?", "$0.03")
        assert server.requests == []
        await user.press("enter")
        await user.see("Calibrated", "✓ make a check pass")
    assert (await council.roster())[1].ratings["toolReliability"] == 10
