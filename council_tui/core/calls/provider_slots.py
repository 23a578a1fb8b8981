"""Keeping requests, a backup's too, within their provider's `maxConcurrency`."""

import time
from collections import Counter
from collections.abc import Collection
from contextlib import ExitStack

from council_tui.core.limits.token_ledger import ProviderLimits
from council_tui.core.providers.errors import ProviderError
from council_tui.core.store.slots import Slot, Slots

# An expert may hold a slot for a long time, even while the panel votes on its own question.
PATIENCE_SECONDS = 20
# A group with no limit. Holding a slot is also what shows that an expert is alive.
_WAITING = "(waiting)"


class ProviderFullError(ProviderError):
    def __init__(self, limits: ProviderLimits, advice: str = "") -> None:
        said = f"{limits.provider} is at its concurrency limit of {limits.max_concurrency}."
        super().__init__(f"{said} {advice}".strip())


class KeptSlot:
    """An expert's. It is held between requests, and moves to whichever provider is asked."""

    def __init__(self, slots: Slots, holder: str, provider: str, slot: Slot) -> None:
        self._slots, self._holder, self._provider, self._slot = slots, holder, provider, slot
        self.waiting_for: str | None = None

    async def move_to(self, limits: ProviderLimits, backups: Collection[str]) -> None:
        """If that provider is full, it waits a while, or not at all if its own is a backup's."""
        provider, most, since = limits.provider, limits.max_concurrency, time.monotonic()

        def give_up_in_time() -> None:
            if time.monotonic() - since > PATIENCE_SECONDS:
                raise ProviderFullError(limits)

        if not await self._take(provider, most):
            if self._provider in backups:
                raise ProviderFullError(limits)
            self.waiting_for = provider
            # Or two experts that want each other's slots would wait for good.
            await self._take(_WAITING, 0)
            self._slot = await self._slots.acquire(
                provider, self._holder, most, give_up_in_time, instead_of=self._slot
            )
        self._provider, self.waiting_for = provider, None

    async def step_aside(self) -> None:
        """For a long wait. Its next request takes a slot again."""
        await self._take(_WAITING, 0)

    def release(self) -> None:
        self._slot.release()

    async def _take(self, group: str, most: int) -> bool:
        if group != self._provider and (
            slot := await self._slots.try_acquire(group, self._holder, most, self._slot)
        ):
            self._provider, self._slot = group, slot
        return group == self._provider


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
            if time.monotonic() - since > PATIENCE_SECONDS:
                raise ProviderFullError(limits, "Ask later.")

        slot = await self._slots.acquire(provider, holder, most, give_up_in_time)
        self._held[provider] += 1
        held.callback(slot.release)
        held.callback(self._held.subtract, [provider])
