"""Paying for an execution's requests: reserve the worst case, send, then settle."""

import asyncio
import math
from collections.abc import Callable

from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.interactions import DecisionRequest, Option
from council_tui.core.domain.limits import budget
from council_tui.core.domain.limits.budget import Account, BudgetReachedError
from council_tui.core.domain.limits.ledger import day_key
from council_tui.core.domain.limits.spending import SpendRow
from council_tui.core.domain.models import BY_THE_TOKEN, ApiCost, Usage
from council_tui.core.domain.record import now
from council_tui.core.domain.runs import Run
from council_tui.core.domain.text import money
from council_tui.core.experts.asking import Asker
from council_tui.core.experts.purse import Purse
from council_tui.core.providers.toll import Toll
from council_tui.core.store.spending_log import SpendingLog
from council_tui.core.workspace.blocking import to_completion

_RETRY_SECONDS = 0.05
_STOP = "Stop here"


class Meter(Toll):
    """Keeps `run.usage` up to date."""

    def __init__(
        self,
        run: Run,
        price: ApiCost | None,
        purse: Purse,
        log: SpendingLog,
        daily_usd: float | None,
        # None if nobody is there to raise a budget.
        asker: Asker | None,
        on_unsaved: Callable[[Exception], None],
    ) -> None:
        self._run, self._price, self._purse = run, price, purse
        self._log, self._daily, self._asker, self._on_unsaved = log, daily_usd, asker, on_unsaved
        self.is_budgeted = run.billing in BY_THE_TOKEN and bool(purse.account or daily_usd)
        # Of the request under way. It counts on the day that it was sent.
        self._day, self._bytes, self._reserved = "", 0, 0.0
        self._last: tuple[int, Usage] | None = None

    async def admit(self, request_bytes: int, max_output_tokens: int | None) -> None:
        self._day, self._bytes = day_key(now()), request_bytes
        if not self.is_budgeted:
            return
        assert self._price and max_output_tokens, "routing seats no model that a budget cannot hold"
        tokens = budget.input_bound(request_bytes, self._last)
        amount = budget.worst_case(self._price, tokens, max_output_tokens)
        while short := await self._reserve(amount):
            if short.may_have_room(amount):
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                await self._ask_for_more(short, amount)

    def settle(self, usage: Usage) -> None:
        run, usage = self._run, usage.priced(self._price)
        charge = usage.charge(run.billing)
        self._purse.settle(self._reserved, charge or 0)
        self._reserved = 0
        if usage.tokens:
            run.usage = run.usage.plus(usage)
            self._last = self._last if usage.approximate else (self._bytes, usage)
        elif not self.is_budgeted:
            return
        row = SpendRow(kind="settled", execution_id=run.id, usd=charge, usage=usage)
        row.model, row.role, row.billing = run.model, run.role, run.billing
        try:
            self._log.add(self._day, row)
        except CouncilError as error:
            self._on_unsaved(error)

    async def _reserve(self, amount: float) -> Account | None:
        """None once both budgets have made room. Otherwise the one that has none."""
        if short := self._purse.reserve(amount):
            return short
        self._day, is_held = day_key(now()), False
        try:
            if self._daily:
                held = self._day, self._run.id, amount, self._daily
                short = await to_completion(self._log.reserve, *held)
            is_held = short is None
        finally:
            if is_held:
                self._reserved = amount
            else:
                self._purse.settle(amount, 0)
        return short

    async def _ask_for_more(self, short: Account, amount: float) -> None:
        """One seat asks for the whole job, and the others wait for that answer."""
        purse, asker = self._purse, self._asker
        if asker is None or purse.is_closed:
            raise BudgetReachedError(short, amount)
        if purse.is_paused:
            await asker.wait_while(lambda: purse.is_paused)
            return
        offer = math.ceil(max(2 * short.limit, short.spent + 2 * amount) * 100) / 100
        raised = Option(label=f"Raise it to {money(offer)}")
        raised.description = "For today only." if short.scope == "day" else None
        question = DecisionRequest(
            question="The budget is reached. Spend more?",
            context=short.shortfall(amount),
            options=[raised, Option(label=_STOP, description="The work so far is kept.")],
            about_budget=True,
        )
        with purse.paused():
            answer = await asker.ask_for_council(question)
            limit = budget.dollars_in(answer.other_text or "") if answer else None
            if answer and not limit and question.label_for(answer.choice or "") != _STOP:
                limit = offer
            if limit is None:
                purse.is_closed = True
            elif short.scope == "job":
                short.limit = self._run.budget_usd = limit
            elif limit > short.limit:
                more = SpendRow(kind="allowed", execution_id=self._run.id, usd=limit - short.limit)
                self._log.add(self._day, more)
