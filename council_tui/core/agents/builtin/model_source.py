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
from council_tui.core.experts.accounts import Books
from council_tui.core.experts.budget_question import Meter
from council_tui.core.experts.prompt import Brief
from council_tui.core.experts.recorder import Recorder
from council_tui.core.providers.client import Lines, ModelClient
from council_tui.core.providers.errors import ProviderError
from council_tui.core.router.classifier_runner import Classifying
from council_tui.core.router.conversation_log import Branch
from council_tui.core.router.models import Standing
from council_tui.core.router.records import explanation
from council_tui.core.router.request_router import Pilot, Routed
from council_tui.core.router.state import Reason, RouterState, SlotError, state_from
from council_tui.core.staffing.candidates import Candidate
from council_tui.core.store.registry import Owned
from council_tui.core.store.store import Store

OnDelta = Callable[[Delta], None]


class Speaker:
    """One model for the whole execution."""

    def __init__(self, run: Run, brief: Brief, meter: Meter, lines: Lines, guard: KeyGuard) -> None:
        self._run, self._brief, self._meter, self._lines, self._guard = (
            run,
            brief,
            meter,
            lines,
            guard,
        )
        self.branch = Branch()
        # For the result's risks.
        self.caveats: list[str] = []

    @property
    def model(self) -> str:
        """The key of the one that the next request goes to."""
        return self._run.model

    @property
    def window(self) -> int | None:
        route = self._brief.routes.get(self.model)
        return route.model.context_window if route else None

    def next_id(self) -> str:
        """For an entry of the branch."""
        return f"{self._run.id}:{len(self.branch)}"

    async def aclose(self) -> None:
        await self._lines.aclose()

    async def choose(self, reason: Reason, context: int) -> None:
        """Before each request of the loop."""

    async def fall_back(self, error: ProviderError, context: int) -> bool:
        """Whether another model has been chosen, after this failure of the last."""
        return False

    async def complete(self, conversation: Conversation, on: OnDelta) -> Reply:
        member = self._meter.fitted(self._brief.roster.member(self.model))
        return await ModelClient(member, self._guard, self._meter, self._lines).complete(
            conversation, on
        )

    async def aside(self, write: Callable[[int | None], Conversation]) -> Reply:
        """A request outside the loop. `write` is given the window of the model that gets it."""
        return await self.complete(write(self.window), lambda _: None)


class RoutedSpeaker(Speaker):
    def __init__(
        self,
        owned: Owned[Run],
        brief: Brief,
        meter: Meter,
        lines: Lines,
        guard: KeyGuard,
        store: Store,
        books: Books,
        recorder: Recorder,
    ) -> None:
        super().__init__(run := owned.work, brief, meter, lines, guard)
        assert brief.fleet
        self._owned, self._store, self._books, self._recorder = owned, store, books, recorder
        self._fleet, self._routed = brief.fleet, list[Routed]()
        self._classifying = Classifying(brief.fleet, store.router, guard)
        state, tolls = (
            state_from(run.router_state, brief.fleet.settings.strategy),
            meter.for_classifier,
        )
        self._pilot = Pilot(
            brief.fleet,
            self._classifying,
            store.router,
            tolls,
            run.id,
            self.branch,
            state,
            self._save,
        )
        self._slot, self._seated_at = (
            brief.slot,
            brief.routes[brief.fleet.lineup.standard].model.provider,
        )
        # By planning model: what every request so far would have cost there.
        self._had_it_all: dict[str, Usage] = defaultdict(Usage)
        self._planner = brief.fleet.lineup.standard

    @property
    def model(self) -> str:
        return self._run.routed_model or self._run.model

    async def aclose(self) -> None:
        self._slot.release()
        await self._classifying.aclose()
        await super().aclose()

    async def choose(self, reason: Reason, context: int) -> None:
        failed = self._routed[-1] if reason == "retry" else None
        level, standing = self._run.reasoning_level, await self._standing()
        routed = await self._pilot.route(standing, reason, level, context, failed)
        self._routed, key, lineup = [routed], routed.route.key, self._fleet.lineup
        if routed.reading.status in ("timeout", "error", "invalid-answer") and not self.caveats:
            self.caveats.append(f"The router went without its classifier: {routed.reading.status}.")
        if key != self._run.routed_model:
            threshold, is_first = self._fleet.settings.threshold, self._run.routed_model is None
            why = explanation(routed.decision.reason, routed.reading, threshold, is_first=is_first)
            self._recorder.write(Note(kind="model_switched", text=f"{key}: {why}."))
            self._run.routed_model = key
            self._planner = key if key in (lineup.complex, lineup.standard) else self._planner
            self._owned.save_soon()

    async def fall_back(self, error: ProviderError, context: int) -> bool:
        if error.outage is None:
            return False
        await asyncio.to_thread(
            self._books.note_outage, failed := self.model, error.outage, str(error)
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
            routed = await self._pilot.route(await self._standing(), "direct", None)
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
        with self._pilot.outcome_of(routed) as replies:
            reply = await client.complete(replace(conversation, reasoning_level=routed.level), on)
            replies.append(reply)
        lineup, routes = self._fleet.lineup, self._brief.routes
        for key in {lineup.complex, lineup.standard} & routes.keys():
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
            while (slot := self._store.slots.claim(provider, self._run.id, most)) is None:
                await asyncio.sleep(0.1)
            self._slot, self._seated_at = slot, provider

    async def _standing(self) -> Standing:
        def read() -> Standing:
            conditions = self._store.conditions(self._brief.session_key, for_routing=False)
            budgeted = bool(self._brief.purse.account or self._brief.config.budget.daily_usd)
            state = self._pilot.state
            return self._fleet.standing(
                conditions, budgeted=budgeted, also=state.model if state else None
            )

        return await asyncio.to_thread(read)

    def _save(self, state: RouterState) -> None:
        self._run.router_state = state.to_data()
        self._owned.save()
