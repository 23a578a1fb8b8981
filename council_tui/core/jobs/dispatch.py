"""Starting executions in this process, and ending them all when it closes."""

import asyncio
from collections.abc import Coroutine, Generator
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Generic, TypeVar

from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.record import new_id
from council_tui.core.domain.reports import Report
from council_tui.core.domain.results import Result
from council_tui.core.domain.roles import RoleId
from council_tui.core.domain.runs import UNASSIGNED, Run
from council_tui.core.experts.context import ExecutionServices, RunContext
from council_tui.core.store.identity import note_identity
from council_tui.core.store.registry import Owned
from council_tui.core.store.streams import prune_streams

_T = TypeVar("_T")


@dataclass(frozen=True)
class Handle(Generic[_T]):
    """Work that has started. Await it for the outcome; cancelling the wait does not stop it."""

    id: str
    _task: "asyncio.Future[_T]"

    def __await__(self) -> Generator[Any, None, _T]:
        return asyncio.shield(self._task).__await__()

    def done(self) -> bool:
        return self._task.done()


class Dispatcher:
    def __init__(self, services: ExecutionServices, host: str) -> None:
        self.store, self.repository, self.host = services.store, services.repository, host
        self._services = services
        self._live: dict[str, tuple[asyncio.Task[Any], Owned[Any]]] = {}
        self._is_warm = False

    @property
    def live_ids(self) -> list[str]:
        return list(self._live)

    async def warm_up(self) -> None:
        """Load the engine and make room for streams. Commands that only read never pay for it."""

        def load() -> None:
            import_module("council_tui.core.experts.execution")
            import_module("council_tui.core.providers.network").ssl_context(
                self.repository.git.environ
            )
            note_identity(store.paths)
            limit = store.config.load().security.observability.content_total_bytes
            prune_streams(store.paths.streams, limit, store.slots.holders)

        store = self.store
        if not self._is_warm:
            await asyncio.to_thread(load)
            self._is_warm = True

    def redacted(self, text: str | None) -> str | None:
        return text and self.repository.git.guard.redact(text)

    def new_run(self, role: RoleId, task: str, timeout_ms: int) -> Run:
        paths = self.store.paths
        return Run(
            id=new_id("exec"),
            host=self.host,
            task=self.repository.git.guard.redact(task),
            role=role,
            model=UNASSIGNED,
            repository=str(paths.top),
            timeout_ms=timeout_ms,
            workspace=str(paths.cwd),
            subfolder=paths.subfolder,
        )

    def start(self, run: Run, context: RunContext) -> Handle[Result]:
        from council_tui.core.experts.execution import Execution

        try:
            execution = Execution(self._services, run, context)
        except BaseException:
            context.slot.release()
            raise
        return self.adopt(execution.owned, execution.carry_out())

    def refuse(self, run: Run, report: Report) -> Handle[Result]:
        """An execution that fails before its first attempt. It is on record like any other."""
        report.summary = self.repository.git.guard.redact(report.summary)
        run.origin = run.in_place = None
        owned = self.store.runs.claim(run)
        outcome: asyncio.Future[Result] = asyncio.Future()
        outcome.set_result(run.conclude(report))
        owned.release()
        return Handle(run.id, outcome)

    def adopt(self, owned: Owned[Any], work: Coroutine[Any, Any, _T]) -> Handle[_T]:
        task, work_id = asyncio.create_task(work), owned.work.id
        self._live[work_id] = task, owned
        task.add_done_callback(lambda _: self._live.pop(work_id))
        return Handle(work_id, task)

    def interrupt(self, work_id: str, reason: str) -> None:
        if work_id in self._live:
            self._live[work_id][1].interruption = reason

    async def see_out(self) -> None:
        while self._live:
            await asyncio.wait([task for task, _ in self._live.values()])

    async def end_all(self, reason: str, *, interrupt: bool = False) -> None:
        while self._live:
            for task, owned in list(self._live.values()):
                try:
                    if interrupt:
                        owned.interruption = reason
                    else:
                        owned.inbox.abort(reason)
                except (OSError, CouncilError):
                    # With no inbox to write to, this is the only way left to stop the spending.
                    task.cancel()
            await asyncio.wait([task for task, _ in self._live.values()], timeout=0.5)
