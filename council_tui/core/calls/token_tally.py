"""Counting requests' tokens towards their providers' caps."""

import math
from collections import Counter

from council_tui.core.domain.token_cost import Usage
from council_tui.core.limits.routes import Route
from council_tui.core.limits.token_ledger import Ledger, ProviderLimits
from council_tui.core.limits.token_ledger_file import LedgerFile


class TokenTally:
    """Counting is done on the event loop, while booking is done on a thread."""

    def __init__(self, ledger: LedgerFile) -> None:
        self._ledger = ledger
        self._routes: dict[str, Route] = {}
        # By route: input and output tokens, and the weighted tokens that the ledger has of them.
        self._used, self._booked = Counter[str](), Counter[str]()

    def add(self, route: Route, usage: Usage) -> None:
        """Cached tokens are free of the caps."""
        self._routes[route.key] = route
        self._used[route.key] += usage.input_tokens + usage.output_tokens

    @property
    def has_unbooked(self) -> bool:
        return bool(self._unbooked())

    def has_reached_cap(self, limits: ProviderLimits) -> bool:
        """`limits` were read after the last booking."""
        unbooked = self._by_provider(self._unbooked())[limits.provider]
        return unbooked >= min(limits.remaining_daily, limits.remaining_weekly)

    def book(self) -> tuple[list[Route], Ledger] | None:
        """The routes that had tokens to book, and the ledger with them. It blocks."""
        if not (unbooked := self._unbooked()):
            return None
        ledger = self._ledger.add(self._by_provider(unbooked))
        self._booked += unbooked
        return [self._routes[key] for key in unbooked], ledger

    def _unbooked(self) -> Counter[str]:
        weighted = {
            # Rounded first, since 30 × 0.1 is a little over 3 in binary.
            key: math.ceil(round(tokens * self._routes[key].billing.multiplier, 6))
            for key, tokens in list(self._used.items())
        }
        return Counter(weighted) - self._booked

    def _by_provider(self, by_route: Counter[str]) -> Counter[str]:
        totals = Counter[str]()
        for key, tokens in by_route.items():
            totals[self._routes[key].model.provider] += tokens
        return totals
