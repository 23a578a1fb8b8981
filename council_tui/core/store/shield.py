"""Running blocking work that must not be abandoned halfway."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")


async def to_completion(work: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
    """Like `asyncio.to_thread`, but a cancellation waits for the thread before it is raised."""
    # A plain future, since a closing event loop cancels every task.
    future = asyncio.get_running_loop().run_in_executor(None, partial(work, *args, **kwargs))
    cancelled: asyncio.CancelledError | None = None
    while not future.done():
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:
        raise cancelled from future.exception()
    return future.result()


async def stoppable(
    work: Callable[[threading.Event], _T],
    if_cancelled: Callable[[BaseException | None], None] = lambda _: None,
) -> _T:
    """Run on a thread. A cancellation sets the event, and waits for the work to tidy up."""
    stop = threading.Event()
    future = asyncio.get_running_loop().run_in_executor(None, work, stop)
    try:
        await asyncio.wait([future])
    except asyncio.CancelledError:
        stop.set()
        while not future.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([future])
        if_cancelled(future.exception())
        raise
    return future.result()
