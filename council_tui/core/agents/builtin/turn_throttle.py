"""Letting a screen that shares the event loop go first."""

import asyncio
from time import perf_counter

# A pass of the event loop that takes less than this has run nothing else.
_IDLE_SECONDS = 0.0001
_IDLE_PASSES = 3
_LONGEST_WAIT = 0.1


class TurnThrottle:
    """Answering a key takes many passes, and each busy expert makes every pass longer."""

    def __init__(self) -> None:
        self._line = asyncio.Lock()

    async def wait_until_idle(self) -> None:
        """Experts begin their turns one at a time, when the loop has nothing else to do."""
        async with self._line:
            idle, last = 0, perf_counter()
            deadline = last + _LONGEST_WAIT
            while idle < _IDLE_PASSES and last < deadline:
                await asyncio.sleep(0)
                before, last = last, perf_counter()
                idle = idle + 1 if last - before < _IDLE_SECONDS else 0
