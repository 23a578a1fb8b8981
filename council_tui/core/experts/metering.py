"""Paying for an execution's requests: reserve the worst case, send, then settle."""

import math
from dataclasses import replace

from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.interactions import DecisionRequest, Option
from council_tui.core.domain.limits import budget
from council_tui.core.domain.limits.budget import Account, BudgetReachedError
from council_tui.core.domain.limits.ledger import day_key
from council_tui.core.domain.limits.spending import SpendRow
from council_tui.core.domain.models import BY_THE_TOKEN, Usage
from council_tui.core.domain.record import now
from council_tui.core.domain.runs import Run
from council_tui.core.domain.text import money
from council_tui.core.experts.asking import Asker
from council_tui.core.experts.bookkeeping import Books
from council_tui.core.experts.briefing import Brief
from council_tui.core.providers.roster import Connection, Member
from council_tui.core.providers.toll import Toll
from council_tui.core.store.registry import Owned
from council_tui.core.store.spending_log import SpendingLog
from council_tui.core.workspace.blocking import to_completion

_STOP = "Stop here"


class Meter(Toll):
    """Keeps the run's usage up to date."""

    def __init__(
        self, owned: Owned[Run], brief: Brief, log: SpendingLog, asker: Asker, books: Books
    ) -> None:
        self._owned, self._run, self._brief = owned, owned.work, brief
        self._log, self._asker, self._books = log, asker, books
        self._purse, self._daily = brief.purse, brief.config.budget.daily_usd
        # Of the request under way. It counts on the day that it was sent.
        self._route, self._day, self._bytes, self._reserved = self._run.model, "", 0, 0.0
        # By route: the size of the last request that the provider counted, and its count.
        self._last: dict[str, tuple[int, Usage]] = {}
        self._short: Account | None = None
        # What to report if the time limit passes while other requests hold the room.
        self.held_up: BudgetReachedError | None = None

    @property
    def member(self) -> Member:
        """With the connections that may be used, each with the output limit that a budget needs."""
        member = self._brief.roster.member(self._run.model)

        def fitted(connection: Connection) -> Connection:
            if connection.key not in self._brief.routes:
                return replace(connection, problem=connection.problem or "routing bars it")
            if connection.max_tokens or not self._is_budgeted(connection.key):
                return connection
            return replace(connection, max_tokens=budget.output_limit(bool(member.reasoning)))

        return replace(member, connections=tuple(map(fitted, member.connections)))

    async def admit(self, route: str, request_bytes: int, max_output_tokens: int | None) -> None:
        self._route, self._bytes, amount = route, request_bytes, 0.0
        if self._is_budgeted(route):
            price = self._brief.routes[route].model.api_cost
            assert price and max_output_tokens, "routing admits nothing that a budget cannot hold"
            tokens = budget.input_bound(request_bytes, self._last.get(route))
            amount = budget.worst_case(price, tokens, max_output_tokens)
        while True:
            await self._asker.wait_while(lambda: self._must_wait(amount))
            if self._purse.refusal:
                raise self._purse.refusal
            if self._short is None:
                return
            await self._ask_for_more(self._short, amount)

    def settle(self, usage: Usage) -> None:
        run, route = self._run, self._brief.routes[self._route]
        usage, billing = usage.priced(route.model.api_cost), route.billing.billing_type
        charge, reserved, self._reserved = usage.charge(billing), self._reserved, 0
        self._purse.settle(reserved, charge or 0)
        if usage.tokens:
            run.usage = run.usage.plus(usage)
            run.metered = run.metered.plus(usage) if billing in BY_THE_TOKEN else run.metered
            self._books.note_usage(self._route, usage)
            weighted = (usage.input_tokens + usage.output_tokens) * route.billing.multiplier
            run.cap_share += weighted / route.limits.daily_token_cap
            if not usage.approximate:
                self._last[self._route] = self._bytes, usage
        elif not reserved:
            return
        row = SpendRow(kind="settled", execution_id=run.id, usd=charge, usage=usage)
        row.model, row.billing = route.key, billing
        row.role = "calibration" if self._brief.is_trial else run.role
        try:
            self._log.add(self._day, row)
        except CouncilError as error:
            self._books.note_unsaved(error)

    def _is_budgeted(self, route: str) -> bool:
        is_metered = self._brief.routes[route].billing.billing_type in BY_THE_TOKEN
        return is_metered and bool(self._purse.account or self._daily)

    async def _must_wait(self, amount: float) -> bool:
        """While another seat asks for more, or other requests hold the room. Else it reserves."""
        self._day, self._short, purse = day_key(now()), None, self._purse
        if amount and not (purse.is_paused or purse.refusal):
            self._short = await self._reserve(amount)
        short = self._short
        is_crowded = short is not None and short.may_have_room(amount)
        self.held_up = BudgetReachedError(short, amount) if short and is_crowded else None
        is_waiting = is_crowded or (purse.is_paused and not self._reserved)
        if is_waiting != bool(self._run.awaits_budget):
            self._run.awaits_budget = is_waiting or None
            self._owned.save_soon()
        return is_waiting

    async def _reserve(self, amount: float) -> Account | None:
        """None once both budgets have made room. Otherwise the one that has none."""
        if short := self._purse.reserve(amount):
            return short
        try:
            if self._daily:
                held = self._day, self._run.id, amount, self._daily
                short = await to_completion(self._log.reserve, *held)
            self._reserved = 0 if short else amount
        finally:
            if not self._reserved:
                self._purse.settle(amount, 0)
        return short

    async def _ask_for_more(self, short: Account, amount: float) -> None:
        """In the app, one seat asks for the whole job."""
        purse = self._purse
        if self._run.host != "app" or self._brief.is_trial:
            purse.refusal = BudgetReachedError(short, amount)
            return

        def is_moot() -> bool:
            """It was raised for another job, or a new day has begun."""
            today = self._log.today(self._daily) if short.scope == "day" else None
            return today is not None and today.spent_usd + amount <= (today.budget_usd or 0) - 1e-7

        offer = math.ceil(max(2 * short.limit, short.spent + 2 * amount) * 100) / 100
        raised = Option(label=f"Raise it to {money(offer)}")
        raised.description = "For today only." if short.scope == "day" else None
        question = DecisionRequest(
            question="The next request might pass the budget. Raise it?",
            context=short.shortfall(amount),
            options=[raised, Option(label=_STOP, description="The work so far is kept.")],
            least_budget_usd=math.ceil((short.spent + amount) * 100) / 100,
        )
        with purse.paused():
            answer = await self._asker.ask_for_council(question, is_moot)
            limit = budget.dollars_in(answer.other_text or "") if answer else None
            if answer and not limit and question.label_for(answer.choice or "") != _STOP:
                limit = offer
            if limit and short.scope == "job":
                short.limit = self._run.budget_usd = limit
            elif limit:
                row = SpendRow(kind="allowed", execution_id=self._run.id, usd=limit)
                row.instead_of = self._daily
                self._log.add(day_key(now()), row)
            elif answer or not is_moot():
                purse.refusal = BudgetReachedError(short, amount)
