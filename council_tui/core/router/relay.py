"""The router for other agents: one request of theirs, sent on to a real model and paid for."""

import asyncio
from collections import Counter, OrderedDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from council_tui.core.calls.gate import Gate, SlotQueue
from council_tui.core.calls.meter import Till, weighted
from council_tui.core.domain.conversation import Conversation, Delta, Reply
from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.keys import KeyGuard
from council_tui.core.domain.models import Usage
from council_tui.core.domain.record import new_id, now
from council_tui.core.domain.text import one_line
from council_tui.core.limits.markers import Marker, reach
from council_tui.core.limits.shared_budget import Purse
from council_tui.core.providers.client import Lines, ModelClient
from council_tui.core.providers.errors import ProviderError
from council_tui.core.providers.request_hook import Toll
from council_tui.core.providers.roster.members import Member
from council_tui.core.providers.roster.source import RosterSource
from council_tui.core.router.classifier_runner import Classifying, log
from council_tui.core.router.conversation_matcher import Memory
from council_tui.core.router.models import Fleet
from council_tui.core.router.relay_states import RelayStates
from council_tui.core.router.request_router import Pilot, Routed
from council_tui.core.router.state import RouterState
from council_tui.core.staffing.candidates import Candidate
from council_tui.core.store.shield import to_completion
from council_tui.core.store.store import Store

# A client's output limit is for the virtual model. Above this, a real one might refuse it.
_SAFE_OUTPUT = 8192
_REMEMBERED_FAILURES = 200


class Relay:
    def __init__(
        self, store: Store, source: RosterSource, guard: KeyGuard, session_key: str
    ) -> None:
        self._store, self._source = store, source
        self._guard, self._session_key = guard, session_key
        self._memory, self._lines = Memory(RelayStates(store.paths.data)), Lines(guard)
        self._queue = SlotQueue(store.slots)
        self._fleets: list[tuple[Fleet, Classifying]] = []
        # By the entry that was being answered.
        self._failed = OrderedDict[str | None, Routed]()

    async def aclose(self) -> None:
        for _, classifying in self._fleets:
            await classifying.aclose()
        await self._lines.aclose()

    def fleet(self) -> Fleet:
        """As the files are now."""
        fleet = Fleet(self._store.router.load().settings, self._source.load())
        if not self._fleets or self._fleets[-1][0] != fleet:
            self._fleets.append((fleet, Classifying(fleet, self._store.router, self._guard)))
        return self._fleets[-1][0]

    async def complete(
        self,
        sent: Conversation,
        on_routed: Callable[[str], None],
        on_delta: Callable[[Delta], None],
        *,
        max_tokens: int | None = None,
        temperature: float | None = None,
    ) -> Reply:
        """`on_routed` is given the key of the real model, before anything is sent to it."""
        store, fleet, classifying = self._store, self.fleet(), self._fleets[-1][1]
        found, id, unbooked = self._memory.recognise(sent), new_id("relay"), Counter[str]()
        conditions = await asyncio.to_thread(store.conditions, self._session_key, for_routing=False)
        conditions.require_known_rules()
        daily, saved = (
            conditions.config.budget.daily_usd,
            found.state.model if found.state else None,
        )
        standing = await asyncio.to_thread(
            fleet.standing, conditions, budgeted=bool(daily), also=saved
        )

        def till(role: str, also: Callable[[Candidate, Usage], None] = lambda *_: None) -> Till:
            def count(route: Candidate, usage: Usage) -> None:
                unbooked[route.model.provider] += weighted(
                    usage.input_tokens + usage.output_tokens, route
                )
                also(route, usage)

            return Till(id, role, standing.routes, Purse(None), daily, store.spending, count, _warn)

        def gated(till: Till) -> Toll:
            return Gate(id, standing.routes, till, self._queue, unbooked, must_hold=bool(daily))

        def tolls(also: Callable[[Candidate, Usage], None]) -> Toll:
            return gated(till("classifier", also))

        def save(state: RouterState) -> None:
            self._memory.keep(tip or "", state)

        tip, branch = found.branch.tip, found.branch
        failed = self._failed.pop(tip, None) if found.reason != "direct" else None
        if failed and not found.has_reply:
            found.state = self._memory.states.get(tip or "")
        pilot = Pilot(fleet, classifying, store.router, tolls, found.id, branch, found.state, save)
        try:
            reason = "retry" if failed else found.reason
            routed = await pilot.route(
                standing, reason, sent.reasoning_level, found.context, failed
            )
            on_routed(routed.route.key)
            log.info("%s  %s: %s", found.id, routed.route.key, routed.decision.reason)
            paying = till("router")
            member = paying.fitted(_limited(routed.member, max_tokens, temperature))
            client = ModelClient(member, self._guard, gated(paying), self._lines)
            try:
                with pilot.outcome_of(routed) as replies:
                    asked = replace(found.conversation, reasoning_level=routed.level)
                    replies.append(await client.complete(asked, on_delta))
            except ProviderError as error:
                self._note_failure(fleet, tip, routed, error)
                raise
            return self._memory.remember(tip, replies[0], routed.route.key, pilot.state)
        finally:
            try:
                await to_completion(lambda: unbooked and store.ledger.add(unbooked))
            except CouncilError as error:
                _warn(error)

    def _note_failure(
        self, fleet: Fleet, tip: str | None, routed: Routed, error: ProviderError
    ) -> None:
        self._failed[tip] = routed
        if len(self._failed) > _REMEMBERED_FAILURES:
            self._failed.popitem(last=False)
        keys = reach(error.outage, routed.route.key, fleet.roster.by_key) if error.outage else []
        # A marker on the standard model would turn the client's own retries away.
        if error.outage and fleet.lineup.standard not in keys:
            marker = Marker(kind=error.outage, observed_at=now(), reason=one_line(str(error), 500))
            with suppress(CouncilError):
                self._store.assessment.mark(keys, marker)


def _limited(member: Member, max_tokens: int | None, temperature: float | None) -> Member:
    connections = []
    for each in member.connections:
        if max_tokens and max_tokens <= (each.max_tokens or _SAFE_OUTPUT):
            each = replace(each, max_tokens=max_tokens)
        connections.append(each if temperature is None else replace(each, temperature=temperature))
    return replace(member, connections=tuple(connections))


def _warn(error: CouncilError) -> None:
    log.warning("! %s", error)
