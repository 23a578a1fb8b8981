"""Putting one request to a member, within route policy, caps, slots and budgets."""

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from council_tui.core.calls.gate import Gate, SlotQueue
from council_tui.core.calls.meter import Till, weighted
from council_tui.core.domain.conversation import Conversation, Delta, Image, Reply, UserMessage
from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.keys import KeyGuard
from council_tui.core.domain.models import Model, Usage
from council_tui.core.domain.record import new_id
from council_tui.core.domain.text import encodable
from council_tui.core.domain.thinking import without_thinking
from council_tui.core.limits.conditions import Conditions
from council_tui.core.limits.files import LimitFiles
from council_tui.core.limits.shared_budget import SharedBudget
from council_tui.core.panel.debate import Statement
from council_tui.core.panel.prompts import CUT_OFF
from council_tui.core.providers.client import ConnectionPool, ModelClient
from council_tui.core.providers.errors import ProviderError
from council_tui.core.providers.roster.members import Member, Roster
from council_tui.core.providers.roster.prices import describe, route_of
from council_tui.core.staffing.candidates import Candidate, RatingCache


class Hall:
    """What outlasts a call: open connections, and what is known of the roster."""

    def __init__(self, limits: LimitFiles, guard: KeyGuard) -> None:
        self.limits, self.guard = limits, guard
        self.lines = ConnectionPool(guard)
        self.queue = SlotQueue(limits.slots)
        self._ratings = RatingCache()
        self._described: tuple[Roster, list[Model]] | None = None

    def standing(self, roster: Roster) -> tuple[Conditions, list[Candidate]]:
        """Blocks."""
        conditions = self.limits.conditions()
        if (described := self._described) is None or described[0] is not roster:
            self._described = described = roster, describe(roster)
        return conditions, self._ratings.candidates(described[1], conditions, {})


class Floor:
    """Serves one call."""

    def __init__(self, hall: Hall, roster: Roster, budget_usd: float | None) -> None:
        self._hall, self._roster, self._shared_budget = (
            hall,
            roster,
            SharedBudget(budget_usd, scope="panel"),
        )
        self._conditions: Conditions | None = None
        self._candidates: dict[str, Candidate] = {}
        self._unbooked = Counter[str]()
        self.warnings: list[str] = []

    async def open(self) -> None:
        """Before each round, since the last may have reached a cap."""
        self._conditions, candidates = await asyncio.to_thread(self._hall.standing, self._roster)
        self._conditions.require_known_rules()
        self._candidates = {each.key: each for each in candidates}

    def book(self) -> None:
        """Blocks."""
        used, self._unbooked = self._unbooked, Counter()
        try:
            if used:
                self._hall.limits.ledger.add(used)
        except CouncilError as error:
            self._note_unsaved(error)

    def admitted(
        self, member: Member, *, sighted: bool = False
    ) -> tuple[Member, dict[str, Candidate]]:
        """With a problem on each connection that may not be used, and the others by key."""
        assert self._conditions
        is_budgeted = self._shared_budget.account or self._conditions.config.budget.daily_usd
        connections, routes = [], dict[str, Candidate]()
        for each in member.connections:
            problem = "Pi serves only experts" if each.format == "pi" else each.problem
            if not problem:
                route = route_of(member, each, self._candidates, self._conditions)
                # A marker steers routing. Here the caller has chosen, and the provider can refuse.
                problem = route.barred[1] if route.barred else route.limits.cap_reached
                if is_budgeted and not route.fits_a_budget:
                    problem = problem or "its price is unknown, so no budget can hold it"
                problem = problem or (
                    "it cannot see images" if sighted and not each.vision else None
                )
                routes |= {} if problem else {each.key: route}
            connections.append(replace(each, problem=problem))
        return replace(member, connections=tuple(connections)), routes

    async def ask(
        self,
        member: Member,
        conversation: Conversation,
        said: Statement,
        on: Callable[[Delta], None],
    ) -> None:
        """Fills in `said`. Whatever goes wrong is this member's failure, and nobody else's."""
        said.model, said.cost_usd, guard = member.model, 0, self._hall.guard
        try:
            reply = await self._complete(member, conversation, said, on)
        except CouncilError as error:
            said.failure = guard.redact(str(error))
        except asyncio.CancelledError:
            said.failure = "It was cancelled."
            raise
        except Exception as error:
            said.failure = guard.redact(f"Council failed: {type(error).__name__}: {error}")
        else:
            text = guard.redact(encodable(without_thinking(reply.message.text)))
            said.text = f"{text}\n\n{CUT_OFF}" if reply.truncated else text
            if reply.place:
                backup = member.connections[reply.place]
                said.model, said.backup = backup.model, reply.place
                said.endpoint = guard.redact(backup.endpoint)

    async def _complete(
        self,
        member: Member,
        conversation: Conversation,
        said: Statement,
        on: Callable[[Delta], None],
    ) -> Reply:
        def count(route: Candidate, usage: Usage) -> None:
            charge, known = usage.charge(route.billing.billing_type), said.cost_usd
            said.cost_usd = None if charge is None or known is None else round(known + charge, 8)
            said.tokens += usage.tokens
            tokens = usage.input_tokens + usage.output_tokens
            self._unbooked[route.model.provider] += weighted(tokens, route)

        asked = conversation.messages[0]
        assert isinstance(asked, UserMessage) and self._conditions
        sighted = any(isinstance(part, Image) for part in asked.attachments)
        (member, routes), hall = self.admitted(member, sighted=sighted), self._hall
        if not routes:
            raise CouncilError(f"It cannot be asked: {member.problem}.")
        id, daily = new_id("panel"), self._conditions.config.budget.daily_usd
        log, noted = hall.limits.spending, self._note_unsaved
        till = Till(id, "panel", routes, self._shared_budget, daily, log, count, noted)
        is_budgeted = bool(daily or self._shared_budget.account)
        gate = Gate(id, routes, till, hall.queue, self._unbooked, must_hold=is_budgeted)
        client = ModelClient(till.fitted(member), hall.guard, gate, hall.lines)
        return await client.complete(conversation, on, _vet)

    def _note_unsaved(self, error: CouncilError) -> None:
        if (warning := f"Council could not save what was spent: {error}") not in self.warnings:
            self.warnings.append(warning)


def _vet(reply: Reply) -> None:
    if without_thinking(reply.message.text):
        return
    if reply.has_reasoning or reply.message.text.strip():
        advice = "Raise its max_tokens." if reply.truncated else "Ask again, or use another model."
        raise ProviderError(f"It sent only its reasoning, and no answer. {advice}")
    raise ProviderError("It sent an empty reply. Ask again, or check its model name.")
