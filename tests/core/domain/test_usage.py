import pytest

from council_tui.core.domain.models import family_of, is_model_key
from council_tui.core.domain.token_cost import ApiCost, Usage

USAGE = Usage(input_tokens=1000, output_tokens=100, cache_read_tokens=5000, cache_write_tokens=200)


def test_each_kind_of_token_has_its_own_price():
    cost = ApiCost(
        input_per_million=3,
        output_per_million=15,
        cache_read_per_million=0.3,
        cache_write_per_million=3.75,
    )
    assert USAGE.priced(cost).estimated_cost == pytest.approx(0.003 + 0.0015 + 0.0015 + 0.00075)


def test_cached_tokens_with_no_price_of_their_own_cost_as_much_as_input():
    assert USAGE.priced(ApiCost(input_per_million=1, output_per_million=2)).estimated_cost == 0.0064


def test_an_unknown_price_is_not_zero():
    assert USAGE.priced(None).estimated_cost is None
    assert USAGE.priced(ApiCost(input_per_million=1)).estimated_cost is None
    assert USAGE.priced(ApiCost(input_per_million=0, output_per_million=0)).estimated_cost == 0


def test_a_total_with_one_estimate_in_it_is_an_estimate():
    total = USAGE.plus(Usage(output_tokens=5, approximate=True))
    assert (total.tokens, total.output_tokens, total.approximate) == (6305, 105, True)


def test_the_typical_price_is_the_mean_of_those_listed():
    assert ApiCost(input_per_million=1, output_per_million=4).typical == 2.5
    assert ApiCost(cache_read_per_million=0.5).typical == 0.5
    assert ApiCost(input_per_million=0, output_per_million=0).typical is None


def test_families_and_keys():
    assert [family_of(each) for each in ("GLM-4.6", "qwen3:8b", "o3")] == ["glm", "qwen", "o"]
    assert is_model_key("router/vendor/model")
    assert not any(map(is_model_key, ["model", "/model", "provider/", "a/b\n", "a/" + "b" * 199]))
