"""Reading a budget or a price from a field."""

import re

from council_tui.core import CouncilError
from council_tui.core.domain.limits.budget import dollars_in
from council_tui.core.domain.models import ApiCost

_RATE = r"\$?(\d{1,6}(?:\.\d*)?|\.\d+)"
_RATES = re.compile(rf"{_RATE}(?:\s*/\s*|,?\s+){_RATE}")


def budget_in(text: str) -> float | None:
    dollars = dollars_in(text)
    if text.strip() and dollars is None:
        raise CouncilError("The budget is an amount in dollars, such as 2.50, or empty.")
    return dollars


def price_in(text: str) -> ApiCost | None:
    if not text:
        return None
    if not (rates := _RATES.fullmatch(text)):
        raise CouncilError("A price is two amounts, for input and output, such as 0.60 2.20.")
    return ApiCost(input_per_million=float(rates[1]), output_per_million=float(rates[2]))
