import json
from collections import Counter

import pytest

from council_tui.render.palette import DARK, LIGHT
from council_tui.tui.actions import PLACES
from tests.support.app import using
from tests.support.waiting import until


@pytest.mark.parametrize("place", PLACES)
def test_no_key_has_two_meanings_in_one_place(place):
    keys = Counter(key for action in PLACES[place] for key in action.keys.split())
    assert set(keys.values()) == {1}


async def test_help_lists_every_key_of_the_screens(council):
    async with using(council, (100, 100)) as user:
        await user.press("?")
        await user.see(*(f"{each.key}  {each.help}" for each in PLACES["Council"]))
        await user.see(*(each.help for each in (*PLACES["Review"], *PLACES["Compare"])))


async def test_help_can_be_searched(council):
    async with using(council) as user:
        await user.press("?", "/")
        await user.type("OBJECTOR")
        await user.see("OBJECTOR", "Seat an objector")
        await user.press("escape", "escape")
        await user.see("Seat an objector", "esc close", without="enter next")


async def test_ctrl_c_copies_a_selection_and_otherwise_quits_even_from_a_dialog(council):
    async with using(council) as user:
        user.app.copy_to_clipboard = (copied := []).append
        await user.press("?", "v", "ctrl+c")
        assert (copied, user.app.return_code) == (["Council"], None)
        await user.press("ctrl+c")
        await until(lambda: user.app.return_code == 0)


async def test_the_palette_offers_what_can_be_done_now(council):
    async with using(council) as user:
        await user.press("ctrl+p")
        await user.see("Start a new task", without="Abort")
        await user.type("earlier jobs")
        await user.see("Earlier jobs, with their transcripts and changes", without="Quit")
        await user.press("enter")
        await user.see("Nothing has run here yet.")
        await user.press("ctrl+p")
        await user.click("Go back", times=2)
        await user.see("n new task", without="Nothing has run")


def background_of(user):
    return user.app.screen.get_style_at(40, 15).bgcolor.name


async def test_the_theme_is_remembered(council):
    async with using(council) as user:
        assert background_of(user) == DARK.background
        await user.press("T")
        assert background_of(user) == LIGHT.background
    saved = json.loads((council.data_directory / "preferences.json").read_text())
    assert saved == {"version": 1, "theme": "light"}
    async with using(council) as user:
        assert background_of(user) == LIGHT.background


async def test_damaged_preferences_neither_stop_the_app_nor_get_overwritten(council):
    (file := council.data_directory / "preferences.json").write_text("{oops")
    async with using(council) as user:
        await user.press("T")
        await user.see("The theme will not be remembered")
    assert file.read_text() == "{oops"
