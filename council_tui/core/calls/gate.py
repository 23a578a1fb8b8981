"""Holding each of a member's requests, a backup's too, to its provider's slots and caps."""

import asyncio
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack

from council_tui.core.domain.models import Usage
from council_tui.core.limits.token_caps import ProviderLimits
from council_tui.core.providers.errors import ProviderError
from council_tui.core.providers.request_hook import RequestHook
from council_tui.core.staffing.candidates import Candidate
from council_tui.core.store.slots import Slots

# The slot may be held by the very expert whose question the panel is voting on.
_SLOT_SECONDS = 20


class SlotQueue:
    """A member waits for other members as long as they take, and for experts only briefly."""

    def __init__(self, slots: Slots) -> None:
        self._slots, self._seated = slots, Counter[str]()

    async def take(self, id: str, limits: ProviderLimits, held: ExitStack) -> None:
        provider, most, since = limits.provider, limits.max_concurrency, time.monotonic()
        while (slot := self._slots.claim(provider, id, most)) is None:
            since = time.monotonic() if self._seated[provider] else since
            if time.monotonic() - since > _SLOT_SECONDS:
                raise ProviderError(f"{provider} is at its concurrency limit of {most}. Ask later.")
            await asyncio.sleep(0.1)
        self._seated[provider] += 1
        held.callback(slot.release)
        held.callback(self._seated.subtract, [provider])


class Gate(RequestHook):
    def __init__(
        self,
        id: str,
        routes: Mapping[str, Candidate],
        till: RequestHook,
        queue: SlotQueue,
        unbooked: Counter[str],
        *,
        must_hold: bool,
    ) -> None:
        """`unbooked` is by provider. It `must_hold` a slot while it has a reservation."""
        self._id, self._routes, self._till, self._queue = id, routes, till, queue
        self._unbooked, self._must_hold, self._held = unbooked, must_hold, ExitStack()

    async def admit(self, route: str, request_bytes: int, max_output_tokens: int | None) -> None:
        limits = self._routes[route].limits
        with ExitStack() as held:
            # Not always, since claiming a slot probes all the others.
            if limits.max_concurrency or self._must_hold:
                await self._queue.take(self._id, limits, held)
            if self._unbooked[limits.provider] >= min(
                limits.remaining_daily, limits.remaining_weekly
            ):
                raise ProviderError(f"{limits.provider} has just reached its token cap.")
            await self._till.admit(route, request_bytes, max_output_tokens)
            self._held = held.pop_all()

    def settle(self, usage: Usage) -> None:
        with self._held:
            self._till.settle(usage)
