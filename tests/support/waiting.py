"""Waiting for a condition instead of for a length of time."""

import asyncio
import time


async def until(condition, seconds=30, pause=0.01):
    """The first true value of `condition()`. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        await asyncio.sleep(pause)
        # A long wait would otherwise take the CPU from what it is waiting for.
        pause = max(pause, min(pause * 1.2, 0.1))
    return value
