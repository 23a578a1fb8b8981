"""Paying for one conversation's requests: reserve the worst case, send, then settle."""

import asyncio
import math
from collections.abc import Callable, Mapping
from dataclasses import replace

from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.models import BY_THE_TOKEN, Usage
from council_tui.core.domain.record import now
from council_tui.core.limits import budget
from council_tui.core.limits.budget import Account, BudgetReachedError
from council_tui.core.limits.shared_budget import SharedBudget
from council_tui.core.limits.spending import SpendRow
from council_tui.core.limits.spending_log import SpendingLog
from council_tui.core.limits.token_caps import day_key
from council_tui.core.providers.request_hook import RequestHook
from council_tui.core.providers.roster.members import Connection, Member
from council_tui.core.staffing.candidates import Candidate
from council_tui.core.store.shield import to_completion


class Till(RequestHook):
    """`holder` must hold a slot while it has a reservation, or it is taken to have been killed."""

    def __init__(
        self,
        holder: str,
        role: str,
        routes: Mapping[str, Candidate],
        shared_budget: SharedBudget,
        daily_usd: float | None,
        log: SpendingLog,
        on_settled: Callable[[Candidate, Usage], None],
        on_unsaved: Callable[[CouncilError], None],
    ) -> None:
        self._holder, self._role, self._routes = holder, role, routes
        self._shared_budget, self._daily, self._log = shared_budget, daily_usd, log
        self._on_settled, self._on_unsaved = on_settled, on_unsaved
        # Of the request under way. It counts on the day that it was sent.
        self._route, self._day, self._bytes, self._reserved = "", "", 0, 0.0
        # By route: the size of the last request that the provider counted, and its count.
        self._last: dict[str, tuple[int, Usage]] = {}

    def fitted(self, member: Member) -> Member:
        """With the connections that may be used, each with the output limit that a budget needs."""

        def fit(connection: Connection) -> Connection:
            if connection.key not in self._routes:
                return replace(connection, problem=connection.problem or "routing bars it")
            if connection.max_tokens or not self._is_budgeted(connection.key):
                return connection
            return replace(connection, max_tokens=budget.output_limit(bool(member.reasoning)))

        return replace(member, connections=tuple(map(fit, member.connections)))

    async def admit(self, route: str, request_bytes: int, max_output_tokens: int | None) -> None:
        self._route, self._bytes, self._day, amount = route, request_bytes, day_key(now()), 0.0
        if self._is_budgeted(route):
            price = self._routes[route].model.api_cost
            assert price and max_output_tokens, "routing admits nothing that a budget cannot hold"
            tokens = budget.input_bound(request_bytes, self._last.get(route))
            amount = budget.worst_case(price, tokens, max_output_tokens)
        try:
            await self._make_room(amount)
        except BaseException:
            # It may have been reserved for by now, and will not be sent.
            self.settle(Usage())
            raise

    def settle(self, usage: Usage) -> None:
        route = self._routes[self._route]
        usage, billing = usage.priced(route.model.api_cost), route.billing.billing_type
        reserved, self._reserved = self._reserved, 0
        if usage.approximate and reserved > (usage.estimated_cost or 0):
            # What the provider has not counted, such as unseen reasoning, may be the worst case.
            usage = usage.model_copy(update={"estimated_cost": round(reserved, 8)})
        self._shared_budget.settle(reserved, (charge := usage.charge(billing)) or 0)
        if self._shared_budget.job_limit:
            self._shared_budget.job_limit.add(usage, charge)
        if usage.tokens:
            self._on_settled(route, usage)
            if not usage.approximate:
                self._last[self._route] = self._bytes, usage
        elif not reserved:
            return
        row = SpendRow(kind="settled", execution_id=self._holder, usd=charge, usage=usage)
        row.model, row.billing, row.role = route.key, billing, self._role
        try:
            self._log.add(self._day, row)
        except CouncilError as error:
            self._on_unsaved(error)

    async def _make_room(self, amount: float) -> None:
        """Wait while other requests hold the room, and refuse if there is none."""
        while short := await self._reserve(amount):
            if not short.may_have_room(amount):
                raise BudgetReachedError(short, amount)
            await asyncio.sleep(0.1)

    def _is_budgeted(self, route: str) -> bool:
        is_metered = self._routes[route].billing.billing_type in BY_THE_TOKEN
        return is_metered and bool(self._shared_budget.account or self._daily)

    async def _reserve(self, amount: float) -> Account | None:
        """None once every budget has made room. Otherwise the one that has none."""
        self._day, route, limit = (
            day_key(now()),
            self._routes[self._route],
            self._shared_budget.job_limit,
        )
        if limit and route.costs_money and not limit.has_room(amount):
            return limit
        if not amount:
            return None
        if short := self._shared_budget.reserve(amount):
            return short
        row = SpendRow(kind="reserved", execution_id=self._holder, usd=amount)
        row.model, row.billing, row.role = route.key, route.billing.billing_type, self._role

        def record() -> Account | None:
            short = self._log.reserve(self._day, row, self._daily)
            # On this thread, so that a cancellation cannot leave a row that nobody settles.
            self._reserved = 0 if short else amount
            return short

        try:
            return await to_completion(record)
        except CouncilError as error:
            if self._daily:
                raise
            self._on_unsaved(error)
            self._reserved = amount
            return None
        finally:
            if not self._reserved:
                self._shared_budget.settle(amount, 0)


def weighted(tokens: int, route: Candidate) -> int:
    """As its provider's caps count them."""
    # Rounded first, since 30 × 0.1 is a little over 3 in binary.
    return math.ceil(round(tokens * route.billing.multiplier, 6))
