"""Handles on work that another process owns. Its outcome is read from its records."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from council_tui.core.domain.jobs import JobResult
from council_tui.core.domain.results import Result
from council_tui.core.jobs.live_work import Handle
from council_tui.core.jobs.outcome import last_word_of, result_of
from council_tui.core.store.store import Store

_T = TypeVar("_T")
_POLL_SECONDS = 0.1


def job_handle(store: Store, id: str) -> Handle[JobResult]:
    return _handle(id, lambda: not store.jobs.get(id).live, lambda: _job_result(store, id))


def run_handle(store: Store, id: str) -> Handle[Result]:
    """For a follow-up that has a job of its own, it waits for that job."""
    run = store.runs.get(id)
    job = store.jobs.find(run.job_id or "")
    if job and run.instructions and run.follows == job.follows:
        whole = job_handle(store, job.id)
        return _handle(id, whole.done, lambda: last_word_of(_job_result(store, job.id)))

    def result() -> Result:
        ended = store.runs.get(id).result
        assert ended
        return ended

    return _handle(id, lambda: not store.runs.get(id).live, result)


def _handle(id: str, is_done: Callable[[], bool], read: Callable[[], _T]) -> Handle[_T]:
    async def outcome() -> _T:
        while not is_done():
            await asyncio.sleep(_POLL_SECONDS)
        return await asyncio.to_thread(read)

    return Handle(id, outcome, is_done)


def _job_result(store: Store, id: str) -> JobResult:
    job = store.jobs.get(id)
    runs = sorted(store.runs.readable(job.execution_ids), key=lambda run: run.started_at)
    return result_of(job, runs)
