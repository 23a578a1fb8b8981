import random
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core.staffing.estimates.difficulty import ability_for
from council_tui.core.staffing.estimates.ladders import (
    MARGIN,
    TOLERANCE,
    WITH_TESTER,
    WITHOUT_TESTER,
    Gate,
    Ladders,
    Rung,
)

RUNGS = st.lists(
    st.builds(Rung, st.floats(-1, 1.5), st.floats(0.001, 10)),
    min_size=1,
    max_size=5,
    unique_by=(lambda rung: rung.ability, lambda rung: rung.cost),
)


def test_a_ladder_comes_to_what_a_simulation_of_it_does():
    rungs, gate = [Rung(ability_for(0.5), 1), Rung(ability_for(0.75), 10)], Gate(0.2, 0.1)
    chance, right, spent, tasks = random.Random(1), 0, 0, 40_000
    for _ in range(tasks):
        difficulty = chance.gauss(0, 0.8**0.5)
        for rung in rungs:
            solved = difficulty + chance.gauss(0, 0.2**0.5) < rung.ability
            accepted = chance.random() < (0.9 if solved else 0.2)
            spent += rung.cost * (1 if accepted else 1.4) + 0.5
            if accepted:
                break
        right += solved
    climb = Ladders(rungs, gate, 2, 0.5).climb([0, 1])
    assert climb.chance == pytest.approx(right / tasks, abs=0.01)
    assert climb.cost == pytest.approx(spent / tasks, rel=0.02)


@given(RUNGS, st.sampled_from([WITH_TESTER, WITHOUT_TESTER]))
def test_the_choice_is_good_enough_and_no_cheaper_plan_on_the_front_is(rungs, gate):
    ladders = Ladders(rungs, gate, 2, 0.01)
    top = max(range(len(rungs)), key=lambda n: rungs[n].ability)
    alone, chosen = ladders.climb([top]), ladders.cheapest(top)
    assert chosen.chance >= alone.chance - TOLERANCE and chosen.cost <= alone.cost
    front = [
        n
        for n, own in enumerate(rungs)
        if not any(each.cost < own.cost and each.ability > own.ability for each in rungs)
    ]
    for places in (each for size in (1, 2, 3) for each in permutations(front, size)):
        climb = ladders.climb(places)
        needed = -TOLERANCE if top in places or len(places) == 1 else MARGIN
        assert climb.cost >= chosen.cost - 1e-9 or climb.chance < alone.chance + needed
