"""Keeping an execution's usage up to date, and asking for more when its budget runs out."""

import math
from collections.abc import Callable

from council_tui.core.calls.meter import Till
from council_tui.core.domain.config import dollars_in
from council_tui.core.domain.interactions import DecisionRequest, Option
from council_tui.core.domain.models import BY_THE_TOKEN, Usage
from council_tui.core.domain.record import now
from council_tui.core.domain.results import ModelCost
from council_tui.core.domain.runs import Run
from council_tui.core.domain.text import money
from council_tui.core.experts.accounts import RunAccounts
from council_tui.core.experts.context import RunContext
from council_tui.core.experts.questions import Asker
from council_tui.core.limits.budget import Account, BudgetReachedError, JobLimit
from council_tui.core.limits.spending import SpendRow
from council_tui.core.limits.spending_log import SpendingLog
from council_tui.core.limits.token_caps import day_key
from council_tui.core.staffing.candidates import Candidate
from council_tui.core.store.registry import Owned

_STOP = "Stop here"


class Meter(Till):
    def __init__(
        self,
        owned: Owned[Run],
        context: RunContext,
        log: SpendingLog,
        asker: Asker,
        accounts: RunAccounts,
    ) -> None:
        run, daily = owned.work, context.config.budget.daily_usd
        role = "calibration" if context.is_trial else run.role
        super().__init__(
            run.id,
            role,
            context.routes,
            context.shared_budget,
            daily,
            log,
            self._count,
            accounts.note_unsaved,
        )
        self._owned, self._run, self._context = owned, run, context
        self._asker, self._accounts = asker, accounts
        self._short: Account | None = None
        # What to report if the time limit passes while other requests hold the room.
        self.held_up: BudgetReachedError | None = None

    def for_classifier(self, also: Callable[[Candidate, Usage], None]) -> Till:
        """On the same budgets, but it asks for no more: the router does without an answer."""

        def count(route: Candidate, usage: Usage) -> None:
            self._count(route, usage)
            also(route, usage)

        paying = self._routes, self._shared_budget, self._daily, self._log
        return Till(self._run.id, "classifier", *paying, count, self._accounts.note_unsaved)

    def _count(self, route: Candidate, usage: Usage) -> None:
        run, billing = self._run, route.billing
        run.usage = run.usage.plus(usage)
        run.metered = (
            run.metered.plus(usage) if billing.billing_type in BY_THE_TOKEN else run.metered
        )
        self._accounts.note_usage(route.key, usage)
        if self._context.router_models:
            spent = {each.model: each for each in run.by_model or ()}
            total = spent[route.key].usage.plus(usage) if route.key in spent else usage
            cost = total.charge(billing.billing_type)
            spent[route.key] = ModelCost(model=route.key, usage=total, cost_usd=cost)
            run.by_model = list(spent.values())
        weighted = (usage.input_tokens + usage.output_tokens) * billing.multiplier
        run.cap_share += weighted / route.limits.daily_token_cap

    async def _make_room(self, amount: float) -> None:
        while True:
            await self._asker.wait_while(lambda: self._must_wait(amount))
            if self._shared_budget.refusal:
                raise self._shared_budget.refusal
            if self._short is None:
                return
            await self._ask_for_more(self._short, amount)

    async def _must_wait(self, amount: float) -> bool:
        """While another seat asks for more, or other requests hold the room. Else it reserves."""
        self._day, self._short, shared_budget = day_key(now()), None, self._shared_budget
        if not (shared_budget.is_paused or shared_budget.refusal):
            self._short = await self._reserve(amount)
        short = self._short
        is_crowded = short is not None and short.may_have_room(amount)
        self.held_up = BudgetReachedError(short, amount) if short and is_crowded else None
        is_waiting = is_crowded or (shared_budget.is_paused and not self._reserved)
        if is_waiting != bool(self._run.awaits_budget):
            self._run.awaits_budget = is_waiting or None
            self._owned.save_soon()
        return is_waiting

    async def _ask_for_more(self, short: Account, amount: float) -> None:
        """In the app, one seat asks for the whole job."""
        shared_budget = self._shared_budget
        if self._run.host != "app" or self._context.is_trial:
            shared_budget.refusal = BudgetReachedError(short, amount)
            return

        def is_moot() -> bool:
            """It was raised for another job, or a new day has begun."""
            today = self._log.today(self._daily) if short.scope == "day" else None
            return today is not None and today.spent_usd + amount <= (today.budget_usd or 0) - 1e-7

        if isinstance(short, JobLimit):
            what = "This task has reached its limit"
            ample = short.spent + short.setting
        else:
            what = "The next request might pass the budget"
            ample = max(2 * short.limit, short.spent + 2 * amount)
        offer = math.ceil(ample * 100) / 100
        raised = Option(label=f"Raise it to {money(offer)}")
        raised.description = "For today only." if short.scope == "day" else None
        question = DecisionRequest(
            question=f"{what}. Raise it?",
            context=short.shortfall(amount),
            options=[raised, Option(label=_STOP, description="The work so far is kept.")],
            least_budget_usd=short.least_limit(amount),
        )
        with shared_budget.paused():
            answer = await self._asker.ask_for_council(question, is_moot)
            limit = dollars_in(answer.other_text or "") if answer else None
            if answer and not limit and question.label_for(answer.choice or "") != _STOP:
                limit = offer
            if limit and short.scope == "job":
                short.limit = limit
                self._run.budget_usd = shared_budget.limit
            elif limit:
                row = SpendRow(kind="allowed", execution_id=self._run.id, usd=limit)
                row.instead_of = self._daily
                self._log.add(day_key(now()), row)
            elif answer or not is_moot():
                shared_budget.refusal = BudgetReachedError(short, amount)
