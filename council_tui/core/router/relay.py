"""The router for other agents: one request of theirs, sent on to a real model and paid for."""

import asyncio
from collections import Counter, OrderedDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from council_tui.core.calls.gate import Gate, SlotQueue
from council_tui.core.calls.meter import Till, weighted
from council_tui.core.domain.conversation import Conversation, Delta, Reply
from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.keys import KeyGuard
from council_tui.core.domain.models import Usage
from council_tui.core.domain.record import new_id, now
from council_tui.core.domain.text import one_line
from council_tui.core.limits.files import LimitFiles
from council_tui.core.limits.markers import Marker, reach
from council_tui.core.limits.shared_budget import SharedBudget
from council_tui.core.providers.client import ConnectionPool, ModelClient
from council_tui.core.providers.errors import ProviderError
from council_tui.core.providers.request_hook import RequestHook
from council_tui.core.providers.roster.members import Member
from council_tui.core.providers.roster.source import RosterSource
from council_tui.core.router.classifier_runner import ClassifierRunner, logger
from council_tui.core.router.conversation_matcher import ConversationMatcher
from council_tui.core.router.files import RouterFiles
from council_tui.core.router.models import RouterModels
from council_tui.core.router.relay_states import RelayStates
from council_tui.core.router.request_router import RequestRouter, Routed
from council_tui.core.router.state import RouterState
from council_tui.core.staffing.candidates import Candidate
from council_tui.core.store.shield import to_completion

# A client's output limit is for the virtual model. Above this, a real one might refuse it.
_SAFE_OUTPUT = 8192
_REMEMBERED_FAILURES = 200


class Relay:
    def __init__(
        self,
        data: Path,
        files: RouterFiles,
        limits: LimitFiles,
        source: RosterSource,
        guard: KeyGuard,
    ) -> None:
        self._files, self._limits, self._source, self._guard = files, limits, source, guard
        self._matcher, self._lines = (
            ConversationMatcher(RelayStates(data)),
            ConnectionPool(guard),
        )
        self._queue = SlotQueue(self._limits.slots)
        self._models: list[tuple[RouterModels, ClassifierRunner]] = []
        # By the entry that was being answered.
        self._failed = OrderedDict[str | None, Routed]()

    async def aclose(self) -> None:
        for _, classifier in self._models:
            await classifier.aclose()
        await self._lines.aclose()

    def models(self) -> RouterModels:
        """As the files are now."""
        models = RouterModels(self._files.load().settings, self._source.load())
        if not self._models or self._models[-1][0] != models:
            self._models.append((models, ClassifierRunner(models, self._files, self._guard)))
        return self._models[-1][0]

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
        models, classifier = (
            self.models(),
            self._models[-1][1],
        )
        found, id, unbooked = self._matcher.recognise(sent), new_id("relay"), Counter[str]()
        conditions = await asyncio.to_thread(self._limits.conditions)
        conditions.require_known_rules()
        daily, saved = (
            conditions.config.budget.daily_usd,
            found.state.model if found.state else None,
        )
        availability = await asyncio.to_thread(
            models.availability, conditions, budgeted=bool(daily), also=saved
        )

        def till(role: str, also: Callable[[Candidate, Usage], None] = lambda *_: None) -> Till:
            def count(route: Candidate, usage: Usage) -> None:
                unbooked[route.model.provider] += weighted(
                    usage.input_tokens + usage.output_tokens, route
                )
                also(route, usage)

            return Till(
                id,
                role,
                availability.routes,
                SharedBudget(None),
                daily,
                self._limits.spending,
                count,
                _warn,
            )

        def gated(till: Till) -> RequestHook:
            return Gate(id, availability.routes, till, self._queue, unbooked, must_hold=bool(daily))

        def hooks(also: Callable[[Candidate, Usage], None]) -> RequestHook:
            return gated(till("classifier", also))

        def save(state: RouterState) -> None:
            self._matcher.keep(tip or "", state)

        tip, log = found.log.tip, found.log
        failed = self._failed.pop(tip, None) if found.reason != "direct" else None
        if failed and not found.has_reply:
            found.state = self._matcher.states.get(tip or "")
        request_router = RequestRouter(
            models,
            classifier,
            self._files,
            hooks,
            found.id,
            log,
            found.state,
            save,
        )
        try:
            reason = "retry" if failed else found.reason
            routed = await request_router.route(
                availability, reason, sent.reasoning_level, found.context, failed
            )
            on_routed(routed.route.key)
            logger.info("%s  %s: %s", found.id, routed.route.key, routed.decision.reason)
            paying = till("router")
            member = paying.fitted(_limited(routed.member, max_tokens, temperature))
            client = ModelClient(member, self._guard, gated(paying), self._lines)
            try:
                with request_router.outcome_of(routed) as replies:
                    asked = replace(found.conversation, reasoning_level=routed.level)
                    replies.append(await client.complete(asked, on_delta))
            except ProviderError as error:
                self._note_failure(models, tip, routed, error)
                raise
            return self._matcher.remember(tip, replies[0], routed.route.key, request_router.state)
        finally:
            try:
                await to_completion(lambda: unbooked and self._limits.ledger.add(unbooked))
            except CouncilError as error:
                _warn(error)

    def _note_failure(
        self, models: RouterModels, tip: str | None, routed: Routed, error: ProviderError
    ) -> None:
        self._failed[tip] = routed
        if len(self._failed) > _REMEMBERED_FAILURES:
            self._failed.popitem(last=False)
        keys = reach(error.outage, routed.route.key, models.roster.by_key) if error.outage else []
        # A marker on the standard model would turn the client's own retries away.
        if error.outage and models.targets.standard not in keys:
            marker = Marker(kind=error.outage, observed_at=now(), reason=one_line(str(error), 500))
            with suppress(CouncilError):
                self._limits.assessment.mark(keys, marker)


def _limited(member: Member, max_tokens: int | None, temperature: float | None) -> Member:
    connections = []
    for each in member.connections:
        if max_tokens and max_tokens <= (each.max_tokens or _SAFE_OUTPUT):
            each = replace(each, max_tokens=max_tokens)
        connections.append(each if temperature is None else replace(each, temperature=temperature))
    return replace(member, connections=tuple(connections))


def _warn(error: CouncilError) -> None:
    logger.warning("! %s", error)
