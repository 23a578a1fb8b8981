"""Waiting on executions, by the events of their files, whichever process owns them."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress

from council_tui.core.domain.runs import Run
from council_tui.core.jobs.state_file import StateFile
from council_tui.core.jobs.wait_rules import Notice, WaitReply, WaitRequest, notices_of, standing
from council_tui.core.store.follow_runs import follow
from council_tui.core.store.run_records import Registry
from council_tui.core.store.store import Store


async def wait(
    store: Store, state: StateFile, request: WaitRequest, is_news: Callable[[Run], bool]
) -> WaitReply:
    """An open request ends the wait at once only if it `is_news`."""
    began, ids = time.monotonic(), request.execution_ids
    history = [id for id in ids if not store.runs_holding(id).find(id) and state.lists(id)]
    runs: list[Run] = []
    with suppress(TimeoutError):
        async with (
            asyncio.timeout(request.timeout_ms / 1000),
            aclosing(_states(store, ids)) as states,
        ):
            async for runs in states:
                is_asking = any(run.pending_interaction and is_news(run) for run in runs)
                unasked = [run.model_copy(update={"pending_interaction": None}) for run in runs]
                if is_asking or standing(request, unasked, history).status != "timed-out":
                    break
    reply = standing(request, runs, history)
    reply.waited_ms = int((time.monotonic() - began) * 1000)
    return reply


async def notices(store: Store, ids: Sequence[str]) -> AsyncGenerator[Notice, None]:
    """Each once, until all of them have ended."""
    told = set[str]()
    async with aclosing(_states(store, ids)) as states:
        async for runs in states:
            for notice in (each for run in runs for each in notices_of(run)):
                if notice.key not in told:
                    told.add(notice.key)
                    yield notice
            if not any(run.live for run in runs):
                return


async def _states(store: Store, ids: Sequence[str]) -> AsyncGenerator[list[Run], None]:
    """Those that are on record: now, and whenever one of them changes."""
    holders = {id: store.runs_holding(id) for id in ids}
    known = {id: run for id in ids if (run := holders[id].find(id))}

    def current() -> list[Run]:
        """A request needs no answer once its expert has been told to stop."""
        for id, run in known.items():
            if run.pending_interaction and holders[id].inbox(id).abort_reason() is not None:
                known[id] = run.model_copy(update={"pending_interaction": None})
        return list(known.values())

    yield current()
    updates: asyncio.Queue[Run | Exception] = asyncio.Queue()

    async def listen(registry: Registry[Run]) -> None:
        try:
            async with aclosing(follow(store, registry, only=set(known))) as feed:
                async for update in feed:
                    for run in update.runs:
                        updates.put_nowait(run)
        except Exception as error:
            updates.put_nowait(error)

    registries = {holders[id].folder: holders[id] for id, run in known.items() if run.live}
    listeners = [asyncio.create_task(listen(each)) for each in registries.values()]
    try:
        while not isinstance(changed := await updates.get(), Exception):
            known[changed.id] = changed
            yield current()
        raise changed
    finally:
        for each in listeners:
            each.cancel()
        await asyncio.gather(*listeners, return_exceptions=True)
