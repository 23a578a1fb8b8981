"""Telling a client that a long call is alive."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

HEARTBEAT_SECONDS = 10.0

Notify = Callable[[float, None, str], Awaitable[None]]


class Heartbeat:
    """Each piece of news is sent, and the latest again on every heartbeat of the whole call."""

    def __init__(self, notify: Notify) -> None:
        self._notify, self._loop = notify, asyncio.get_running_loop()
        self._started, self._count, self._latest = self._loop.time(), 0, "Starting"
        self._waiting: asyncio.Queue[str] = asyncio.Queue()

    def tell(self, news: object) -> None:
        self._latest = str(news)
        self._waiting.put_nowait(self._latest)

    async def send(self) -> None:
        """Until it is cancelled."""
        beat = self._started + HEARTBEAT_SECONDS
        while True:
            try:
                async with asyncio.timeout_at(beat):
                    news = await self._waiting.get()
            except TimeoutError:
                beat += HEARTBEAT_SECONDS
                self.tell(self._latest)
                continue
            self._count += 1
            message = f"{news} ({self._loop.time() - self._started:.0f} s)"
            with suppress(Exception):
                await self._notify(self._count, None, message)
            self._waiting.task_done()

    async def flush(self) -> None:
        """So that the last news comes before the result. A stalled client is not waited for."""
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                await self._waiting.join()
