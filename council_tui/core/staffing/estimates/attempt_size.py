"""What one attempt at a usual task takes of a model: money, and tokens of its provider's caps."""

import math
from collections.abc import Mapping

from council_tui.core.domain.attempts import AttemptSize, Used
from council_tui.core.domain.token_cost import ApiCost

# How many tasks of its own it takes for a model's record to count as much as the expectation.
_TRUST = 1


# About 25 requests, each of which sends the conversation again.
USUAL = Used(input=25_000, output=6000, cache_read=300_000, tasks=1)


def attempt_sizes(
    prices: Mapping[str, ApiCost | None], used: Mapping[str, Used]
) -> dict[str, AttemptSize]:
    """By model key. A model with no record is taken to be as wordy here as the others have been."""
    usual = {key: USUAL.at(price) for key, price in prices.items()}
    money, tokens = dict[str, tuple[float, float]](), dict[str, tuple[float, float]]()
    for key in used:
        own, tasks, expected = used[key].at(prices[key]), used[key].tasks, usual[key].usd
        tokens[key] = own.tokens / usual[key].tokens / tasks, tasks
        if own.usd and expected:
            money[key] = own.usd / expected / tasks, tasks
    by_money, by_tokens = _Ratios(money), _Ratios(tokens)
    return {
        key: AttemptSize(size.usd and size.usd * by_money.of(key), size.tokens * by_tokens.of(key))
        for key, size in usual.items()
    }


class _Ratios:
    """Of what models have used to what was expected, each with the tasks that it rests on."""

    def __init__(self, seen: Mapping[str, tuple[float, float]]) -> None:
        self._seen = seen
        weights = [(math.log(ratio), n / (n + _TRUST)) for ratio, n in seen.values()]
        total = sum(weight for _, weight in weights) + 0.1
        self._common = math.exp(sum(log * weight for log, weight in weights) / total)

    def of(self, key: str) -> float:
        ratio, tasks = self._seen.get(key, (1, 0))
        return (ratio * tasks + self._common * _TRUST) / (tasks + _TRUST)
