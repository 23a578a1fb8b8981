"""Who answers an expert's requests: its one model, or whichever the router picks."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from council_tui.core.domain.conversation import Conversation, Delta, Reply
from council_tui.core.domain.events import Note
from council_tui.core.domain.keys import KeyGuard
from council_tui.core.domain.models import Usage
from council_tui.core.domain.results import Estimate
from council_tui.core.domain.runs import Run
from council_tui.core.experts.accounts import RunAccounts
from council_tui.core.experts.budget_question import Meter
from council_tui.core.experts.context import ExecutionServices, RunContext
from council_tui.core.experts.recorder import Recorder
from council_tui.core.providers.client import ConnectionPool, ModelClient
from council_tui.core.providers.errors import ProviderError
from council_tui.core.router.classifier_runner import ClassifierRunner
from council_tui.core.router.conversation_log import ConversationLog
from council_tui.core.router.models import Availability
from council_tui.core.router.records import explanation
from council_tui.core.router.request_router import RequestRouter, Routed
from council_tui.core.router.state import Reason, RouterState, SlotError, state_from
from council_tui.core.staffing.candidates import Candidate
from council_tui.core.store.registry import Owned

OnDelta = Callable[[Delta], None]


class FixedModel:
    """One model for the whole execution."""

    def __init__(
        self, run: Run, context: RunContext, meter: Meter, lines: ConnectionPool, guard: KeyGuard
    ) -> None:
        self._run, self._context, self._meter, self._lines, self._guard = (
            run,
            context,
            meter,
            lines,
            guard,
        )
        self.log = ConversationLog()
        # For the result's risks.
        self.caveats: list[str] = []

    @property
    def model(self) -> str:
        """The key of the one that the next request goes to."""
        return self._run.model

    @property
    def window(self) -> int | None:
        route = self._context.routes.get(self.model)
        return route.model.context_window if route else None

    def next_id(self) -> str:
        """For an entry of the branch."""
        return f"{self._run.id}:{len(self.log)}"

    async def aclose(self) -> None:
        await self._lines.aclose()

    async def choose(self, reason: Reason, context: int) -> None:
        """Before each request of the loop."""

    async def fall_back(self, error: ProviderError, context: int) -> bool:
        """Whether another model has been chosen, after this failure of the last."""
        return False

    async def complete(self, conversation: Conversation, on: OnDelta) -> Reply:
        member = self._meter.fitted(self._context.roster.member(self.model))
        return await ModelClient(member, self._guard, self._meter, self._lines).complete(
            conversation, on
        )

    async def aside(self, write: Callable[[int | None], Conversation]) -> Reply:
        """A request outside the loop. `write` is given the window of the model that gets it."""
        return await self.complete(write(self.window), lambda _: None)


class RoutedModel(FixedModel):
    def __init__(
        self,
        owned: Owned[Run],
        context: RunContext,
        meter: Meter,
        lines: ConnectionPool,
        guard: KeyGuard,
        services: ExecutionServices,
        accounts: RunAccounts,
        recorder: Recorder,
    ) -> None:
        super().__init__(run := owned.work, context, meter, lines, guard)
        assert context.router_models
        self._owned, self._limits, self._accounts, self._recorder = (
            owned,
            services.limits,
            accounts,
            recorder,
        )
        self._models, self._routed = context.router_models, list[Routed]()
        self._classifier = ClassifierRunner(context.router_models, services.router_files, guard)
        state, hooks = (
            state_from(run.router_state, context.router_models.settings.strategy),
            meter.for_classifier,
        )
        self._request_router = RequestRouter(
            context.router_models,
            self._classifier,
            services.router_files,
            hooks,
            run.id,
            self.log,
            state,
            self._save,
        )
        self._slot, self._seated_at = (
            context.slot,
            context.routes[context.router_models.targets.standard].model.provider,
        )
        # By planning model: what every request so far would have cost there.
        self._had_it_all: dict[str, Usage] = defaultdict(Usage)
        self._planner = context.router_models.targets.standard

    @property
    def model(self) -> str:
        return self._run.routed_model or self._run.model

    async def aclose(self) -> None:
        self._slot.release()
        await self._classifier.aclose()
        await super().aclose()

    async def choose(self, reason: Reason, context: int) -> None:
        failed = self._routed[-1] if reason == "retry" else None
        level, availability = self._run.reasoning_level, await self._availability()
        routed = await self._request_router.route(availability, reason, level, context, failed)
        self._routed, key, targets = [routed], routed.route.key, self._models.targets
        if (
            routed.classification.status in ("timeout", "error", "invalid-answer")
            and not self.caveats
        ):
            self.caveats.append(
                f"The router went without its classifier: {routed.classification.status}."
            )
        if key != self._run.routed_model:
            threshold, is_first = (
                self._models.settings.threshold,
                self._run.routed_model is None,
            )
            why = explanation(
                routed.decision.reason, routed.classification, threshold, is_first=is_first
            )
            self._recorder.write(Note(kind="model_switched", text=f"{key}: {why}."))
            self._run.routed_model = key
            self._planner = key if key in (targets.complex, targets.standard) else self._planner
            self._owned.save_soon()

    async def fall_back(self, error: ProviderError, context: int) -> bool:
        if error.outage is None:
            return False
        await asyncio.to_thread(
            self._accounts.note_outage, failed := self.model, error.outage, str(error)
        )
        try:
            await self.choose("retry", context)
        except SlotError:
            return False
        return self.model != failed

    async def complete(self, conversation: Conversation, on: OnDelta) -> Reply:
        return await self._send(self._routed[-1], conversation, on)

    async def aside(self, write: Callable[[int | None], Conversation]) -> Reply:
        with suppress(SlotError, ProviderError):
            routed = await self._request_router.route(await self._availability(), "direct", None)
            return await self._send(
                routed, write(routed.route.model.context_window), lambda _: None
            )
        # The model at work does it, rather than lose what the conversation holds.
        own = replace(self._routed[-1], level=None, decision_id=None)
        return await self._send(own, write(self.window), lambda _: None)

    async def _send(self, routed: Routed, conversation: Conversation, on: OnDelta) -> Reply:
        await self._sit_at(routed.route)
        client = ModelClient(
            self._meter.fitted(routed.member), self._guard, self._meter, self._lines
        )
        with self._request_router.outcome_of(routed) as replies:
            reply = await client.complete(replace(conversation, reasoning_level=routed.level), on)
            replies.append(reply)
        targets, routes = self._models.targets, self._context.routes
        for key in {targets.complex, targets.standard} & routes.keys():
            priced = reply.usage.priced(routes[key].model.api_cost)
            self._had_it_all[key] = self._had_it_all[key].plus(priced)
        cost = self._had_it_all[self._planner].charge(routes[self._planner].billing.billing_type)
        self._run.estimate = Estimate(model=self._planner, cost_usd=cost) if cost else None
        return reply

    async def _sit_at(self, route: Candidate) -> None:
        """Its slot moves with it, so that each provider's limit counts those that it serves."""
        provider, most = route.limits.provider, route.limits.max_concurrency
        if provider != self._seated_at:
            self._slot.release()
            while (slot := self._limits.slots.claim(provider, self._run.id, most)) is None:
                await asyncio.sleep(0.1)
            self._slot, self._seated_at = slot, provider

    async def _availability(self) -> Availability:
        def read() -> Availability:
            conditions = self._limits.conditions()
            budgeted = bool(
                self._context.shared_budget.account or self._context.config.budget.daily_usd
            )
            state = self._request_router.state
            return self._models.availability(
                conditions, budgeted=budgeted, also=state.model if state else None
            )

        return await asyncio.to_thread(read)

    def _save(self, state: RouterState) -> None:
        self._run.router_state = state.to_data()
        self._owned.save()
