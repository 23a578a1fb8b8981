"""Remembering the theme."""

import json

from council_tui.render.palette import DARK, LIGHT
from tests.support.app import using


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
