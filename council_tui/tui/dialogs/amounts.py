"""Reading a budget from a field."""

from council_tui.core import CouncilError
from council_tui.core.domain.config import dollars_in


def budget_in(text: str) -> float | None:
    dollars = dollars_in(text)
    if text.strip() and dollars is None:
        raise CouncilError("The budget is an amount in dollars, such as 2.50, or empty.")
    return dollars
