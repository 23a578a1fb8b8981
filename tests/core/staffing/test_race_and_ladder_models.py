from hypothesis import given
from hypothesis import strategies as st

from council_tui.core.domain.config import Config
from council_tui.core.domain.models import Model
from council_tui.core.domain.telemetry import TelemetryRow
from council_tui.core.domain.token_cost import ApiCost, Usage
from council_tui.core.limits.conditions import Conditions
from council_tui.core.staffing.candidates import candidates_for
from council_tui.core.staffing.learning_from_results import HistoryIndex
from council_tui.core.staffing.race_and_ladder_models import racers, rungs
from council_tui.core.staffing.scoring import Criteria, rank

WORKER = "implementation-worker"
TIERS = ["fast", "standard", "strong"]


def model(key, tier, price):
    provider, id = key.split("/")
    cost = ApiCost(input_per_million=price, output_per_million=price)
    return Model(provider=provider, id=id, tier=tier, api_cost=cost)


MODELS = [
    model("a/tiny", "fast", 0.2),
    model("a/mid", "standard", 2),
    model("b/overpriced", "fast", 4),
    model("a/big", "strong", 10),
]


def ranking(models=MODELS, records=(), pin=None):
    index = HistoryIndex()
    for key, won, lost, tokens in records:
        provider, id = key.split("/")
        names = {"provider": provider, "model": id, "role": WORKER}
        for success in [True] * won + [False] * lost:
            usage = Usage(input_tokens=tokens)
            index.add(TelemetryRow(**names, success=success, approximate_usage=usage))
    candidates = candidates_for(models, Conditions(Config()), index.histories())
    return rank(candidates, Criteria(WORKER, Config().routing, pin=pin))


def keys(lineup):
    return [each.candidate.key for each in lineup.models]


def test_a_race_takes_another_provider_before_a_better_model_of_the_same():
    assert keys(racers(ranking(), 3)) == ["a/big", "b/overpriced", "a/mid"]
    assert keys(racers(ranking(pin="a/tiny"), 2)) == ["a/tiny", "b/overpriced"]
    assert racers(ranking(), 5).warnings == ["Only 4 of the 5 places in the race can be filled."]


def test_a_ladder_runs_from_the_cheapest_to_the_strongest_or_to_a_pin():
    assert keys(rungs(ranking(), 8)) == ["a/tiny", "a/mid", "a/big"]
    assert keys(rungs(ranking(), 2)) == ["a/tiny", "a/big"]
    assert keys(rungs(ranking(pin="a/mid"), 3)) == ["a/tiny", "a/mid"]


def test_a_rung_is_skipped_only_when_its_record_says_that_it_costs_more_than_it_saves():
    # At a fifth of the price, a/mid has to succeed one time in five.
    two = [MODELS[1], MODELS[3]]
    assert keys(rungs(ranking(two, [("a/mid", 3, 7, 1000)]), 2)) == ["a/mid", "a/big"]
    assert keys(rungs(ranking(two, [("a/mid", 0, 4, 1000)]), 2)) == ["a/mid", "a/big"]
    skipped = rungs(ranking(two, [("a/mid", 1, 9, 1000)]), 2)
    assert keys(skipped) == ["a/big"] and "skips a/mid: with 1 of 10" in skipped.warnings[0]
    wordy = [("a/mid", 3, 7, 2000), ("a/big", 0, 9, 1000)]
    assert keys(rungs(ranking(two, wordy), 2)) == ["a/big"]


@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.sampled_from(TIERS), st.floats(0.01, 80)), min_size=1
    ),
    st.integers(2, 8),
)
def test_any_roster_gives_distinct_writers_in_the_promised_order(specs, most):
    models = [model(f"{p}/m{n}", tier, price) for n, (p, tier, price) in enumerate(specs)]
    race = [each.candidate.model for each in racers(ranking(models), most).models]
    assert len({each.key for each in race}) == min(most, len(models))
    assert len({each.provider for each in race}) == min(most, len({m.provider for m in models}))
    climb = [each.candidate.model for each in rungs(ranking(models), most).models]
    prices, tiers = [m.api_cost.typical for m in climb], [TIERS.index(m.tier) for m in climb]
    assert len({each.key for each in climb}) == len(climb) <= most
    assert prices == sorted(prices) and prices[0] == min(price for _, _, price in specs)
    assert tiers == sorted(tiers) and tiers[-1] == max(TIERS.index(m.tier) for m in models)
