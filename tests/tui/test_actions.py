from collections import Counter

import pytest

from council_tui.tui.actions import PLACES


@pytest.mark.parametrize("place", PLACES)
def test_no_key_has_two_meanings_in_one_place(place):
    keys = Counter(key for action in PLACES[place] for key in action.keys.split())
    assert set(keys.values()) == {1}
