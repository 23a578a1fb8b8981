"""Following every run and job of a workspace, whichever process owns it."""

import asyncio
import time
from collections.abc import AsyncGenerator, Collection, Iterable
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic

from council_tui.core.domain.jobs import Job
from council_tui.core.domain.runs import Run
from council_tui.core.store.files import make_folder, using
from council_tui.core.store.run_records import Registry, W
from council_tui.core.store.store import Store

# A process's death fires no file event, so live locks are probed this often.
_PROBE_SECONDS = 1.0


@dataclass(frozen=True)
class Update:
    """What has changed. The first update of a feed holds everything."""

    runs: list[Run] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)
    # The executions whose event streams have grown.
    streams: set[str] = field(default_factory=set)


class _Follower(Generic[W]):
    def __init__(self, registry: Registry[W], only: Collection[str] | None) -> None:
        self._registry, self._only = registry, only
        self._live: dict[str, W] = {}

    def changes(self, saved: Iterable[str], probe: bool) -> list[W]:
        ids = {*saved, *(self._live if probe else ())}
        works = self._registry.readable(sorted(ids if self._only is None else ids & {*self._only}))
        changed = [work for work in works if work != self._live.get(work.id)]
        for work in changed:
            self._live[work.id] = work
            if not work.live:
                del self._live[work.id]
        return changed


async def follow(
    store: Store, registry: Registry[Run] | None = None, only: Collection[str] | None = None
) -> AsyncGenerator[Update, None]:
    """With `only`, no other run or job is read."""
    with using(store.paths.data):
        async with aclosing(_updates(store, registry or store.runs, only)) as updates:
            async for update in updates:
                yield update


async def _updates(
    store: Store, registry: Registry[Run], only: Collection[str] | None
) -> AsyncGenerator[Update, None]:
    from watchfiles import awatch

    folders = (registry.folder, store.jobs.folder, store.paths.streams)
    for folder in folders:
        make_folder(folder)
    runs, jobs = _Follower(registry, only), _Follower(store.jobs, only)
    stop = asyncio.Event()
    batches = awatch(
        *folders,
        watch_filter=None,
        recursive=False,
        debounce=50,
        step=20,
        rust_timeout=int(_PROBE_SECONDS * 1000),
        yield_on_timeout=True,
        stop_event=stop,
    )
    async with aclosing(batches):
        # Start watching before the scan, so that nothing can fall between the two.
        waiting = asyncio.ensure_future(anext(batches))
        try:
            await asyncio.sleep(0)
            yield await asyncio.to_thread(
                lambda: Update(
                    runs.changes(registry.ids(), False), jobs.changes(store.jobs.ids(), False)
                )
            )
            probed = time.monotonic()
            while True:
                paths = {Path(path) for _, path in await asyncio.shield(waiting)}
                waiting = asyncio.ensure_future(anext(batches))
                if probe := time.monotonic() - probed >= _PROBE_SECONDS:
                    probed = time.monotonic()
                run_ids, job_ids, streams = (_ids_in(folder, paths) for folder in folders)
                update = Update(runs.changes(run_ids, probe), jobs.changes(job_ids, probe), streams)
                if update.runs or update.jobs or update.streams:
                    yield update
        finally:
            # Let the watcher's thread return by itself; cancelling would leave it running.
            stop.set()
            with suppress(StopAsyncIteration):
                await waiting


def _ids_in(folder: Path, paths: set[Path]) -> set[str]:
    return {path.stem.lstrip(".") for path in paths if path.parent.name == folder.name}
