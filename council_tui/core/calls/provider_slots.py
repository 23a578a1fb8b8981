"""Keeping requests, a backup's too, within their provider's `maxConcurrency`."""

import time
from collections import Counter
from collections.abc import Collection
from contextlib import ExitStack

from council_tui.core.limits.token_caps import ProviderLimits
from council_tui.core.providers.errors import ProviderError
from council_tui.core.store.slots import Slot, Slots

# The slot may be held by the very expert whose question the panel is voting on.
_WAIT_FOR_EXPERTS_SECONDS = 20


class KeptSlot:
    """An expert's. It is held between requests, and moves to whichever provider is asked."""

    def __init__(self, slots: Slots, holder: str, provider: str, slot: Slot) -> None:
        self._slots, self._holder, self._slot = slots, holder, slot
        self._provider: str | None = provider

    async def move_to(self, limits: ProviderLimits, backups: Collection[str]) -> None:
        """It stays, and raises, if that provider is full and its own is among the `backups`."""
        provider, most = limits.provider, limits.max_concurrency
        if provider == self._provider:
            return
        slot = await self._slots.try_acquire(provider, self._holder, most, instead_of=self._slot)
        if slot is None and self._provider in backups:
            raise ProviderError(f"{provider} is at its concurrency limit of {most}.")
        # Before it waits, or two experts that want each other's slots would wait for good.
        self.release()
        self._slot = slot or await self._slots.acquire(provider, self._holder, most)
        self._provider = provider

    def release(self) -> None:
        self._slot.release()
        self._provider = None


class RequestSlots:
    """For the panel and the relay, which hold a slot only for the length of a request."""

    def __init__(self, slots: Slots) -> None:
        self._slots, self._held = slots, Counter[str]()

    async def take(self, holder: str, limits: ProviderLimits, held: ExitStack) -> None:
        """It waits for requests like itself as long as they take, and for experts only briefly."""
        provider, most, since = limits.provider, limits.max_concurrency, time.monotonic()

        def give_up_in_time() -> None:
            nonlocal since
            since = time.monotonic() if self._held[provider] else since
            if time.monotonic() - since > _WAIT_FOR_EXPERTS_SECONDS:
                raise ProviderError(f"{provider} is at its concurrency limit of {most}. Ask later.")

        slot = await self._slots.acquire(provider, holder, most, give_up_in_time)
        self._held[provider] += 1
        held.callback(slot.release)
        held.callback(self._held.subtract, [provider])
