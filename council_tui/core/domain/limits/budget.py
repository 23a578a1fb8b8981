"""Budgets: the most that a request can cost, and whether there is room for it."""

from dataclasses import dataclass
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from council_tui.core.domain.config import Dollars
from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.models import ApiCost, Usage
from council_tui.core.domain.text import money

# What a provider adds around a request: its chat template, and its own prompt about tools.
_FRAMING_TOKENS = 1000


def output_limit(reasoning: bool) -> int:
    """For a model with no `max_tokens`: without a limit, a request has no worst case."""
    return 32_768 if reasoning else 8192


def input_bound(request_bytes: int, last: tuple[int, Usage] | None) -> int:
    """No token is shorter than a byte. What the provider has already counted needs no guess."""
    bound = request_bytes
    if last and not last[1].approximate and request_bytes >= last[0]:
        bound = min(bound, last[1].prompt_tokens + request_bytes - last[0])
    # Reasoning that is sent back as a short signature is billed at its full length.
    return bound + _FRAMING_TOKENS + (last[1].output_tokens if last else 0)


def worst_case(cost: ApiCost, input_tokens: int, output_tokens: int) -> float:
    """Every input token at the dearest input rate, and the whole output limit used."""
    cost = cost.at(input_tokens)
    rates = cost.input_per_million, cost.cache_read_per_million, cost.cache_write_per_million
    dearest = max(rate or 0 for rate in rates)
    return (input_tokens * dearest + output_tokens * (cost.output_per_million or 0)) / 1e6


def dollars_in(text: str) -> float | None:
    try:
        return TypeAdapter[float](Dollars).validate_python(text)
    except ValidationError:
        return None


@dataclass
class Account:
    scope: Literal["job", "panel", "day"]
    limit: float
    spent: float = 0
    # For requests that are under way.
    reserved: float = 0

    def has_room(self, amount: float) -> bool:
        return self.spent + self.reserved + amount <= self.limit

    def may_have_room(self, amount: float) -> bool:
        """Once the requests under way have settled, for what is usually far less."""
        return self.spent + amount <= self.limit

    def shortfall(self, amount: float) -> str:
        whose = {"day": "The daily", "job": "This task's", "panel": "This call's"}[self.scope]
        held = (
            f", {money(self.reserved)} is held for other requests"
            if self.may_have_room(amount)
            else ""
        )
        return (
            f"{whose} budget is {money(self.limit)}. {money(self.spent)} is spent{held}, "
            f"and the next request could cost up to {money(amount)}."
        )


class BudgetReachedError(CouncilError):
    """A request was not sent, because it might have cost more than was left."""

    def __init__(self, account: Account, amount: float) -> None:
        way_on = {
            "day": "Raise budget.dailyUsd or wait for 00:00 UTC.",
            "job": "A follow-up with a new budget can continue it.",
            "panel": "Ask again with a larger one.",
        }[account.scope]
        super().__init__(f"Stopped at the budget. {account.shortfall(amount)} {way_on}")
