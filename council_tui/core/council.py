"""The one facade that every face calls. It wires and delegates."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

from council_tui.core.domain.errors import ConfigError
from council_tui.core.domain.keys import KeyGuard
from council_tui.core.domain.models import Model, RosterEntry
from council_tui.core.domain.requests import Assignment, FollowUp, JobRequest
from council_tui.core.domain.results import Result
from council_tui.core.domain.routing.team import Plan
from council_tui.core.domain.runs import JobResult
from council_tui.core.experts.supervision import Runs
from council_tui.core.jobs import delegation
from council_tui.core.jobs.dispatch import Dispatcher, Handle
from council_tui.core.jobs.job import start_job
from council_tui.core.jobs.staffing import Staffing
from council_tui.core.providers.roster_source import RosterSource
from council_tui.core.setup import Setup
from council_tui.core.store.paths import locate
from council_tui.core.store.store import Store
from council_tui.core.workspace.changes import Changes
from council_tui.core.workspace.checkout import Checkout
from council_tui.core.workspace.repository import Repository


class Council:
    """Council in one workspace. Leaving its `async with` aborts what it started, and saves it.

    A broken roster or configuration does not stop it being made: the calls that need them raise
    ConfigError, and work again once the file is mended.
    """

    def __init__(
        self,
        cwd: str | Path | None = None,
        *,
        config: str | Path | None = None,
        state: str | Path | None = None,
        environ: Mapping[str, str] | None = None,
        host: str = "library",
    ) -> None:
        variables = dict(os.environ if environ is None else environ)
        paths = locate(variables, cwd, config, state)
        self._guard = KeyGuard(environ=variables)
        source = RosterSource(variables, self._guard)
        with suppress(ConfigError):
            # Teaches the guard the roster's keys before any child process can start.
            source.load()
        self._store = Store(paths, variables)
        self._repository = Repository(paths, variables, self._guard)
        self._staffing = Staffing(self._store, source, self._repository)
        self._dispatcher = Dispatcher(self._store, self._repository, host)
        self.workspace: Path = paths.top
        self.data_directory: Path = paths.data
        self.runs = Runs(self._store, self._guard)
        self.changes = Changes(self._store, self._repository)
        self.setup = Setup(self._store, source, self._guard)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._dispatcher.abort_all("Council was shut down.")

    @property
    def owned_ids(self) -> list[str]:
        """The live executions and jobs that would end with this process."""
        return self._dispatcher.live_ids

    def redact(self, text: str) -> str:
        """`text` without any key that Council knows."""
        return self._guard.redact(text)

    async def checkout(self) -> Checkout:
        return await self._repository.checkout()

    async def models(self) -> list[Model]:
        return [entry.model for entry in await self.roster()]

    async def roster(self) -> list[RosterEntry]:
        """Each model with its billing and whether routing may use it."""
        return [candidate.entry for candidate in await self._staffing.candidates()]

    async def preview(self, request: JobRequest) -> Plan:
        """Who would sit and why. It calls no model and saves nothing."""
        return self._staffing.plan(request, await self._staffing.bench())

    async def build(self, request: JobRequest) -> Plan:
        """As `preview`, and the plan is recorded in the workspace's state."""
        plan = await self.preview(request)
        self._store.state.add_plan(plan)
        return plan

    async def run(self, request: JobRequest) -> Handle[JobResult]:
        """Start a job. Raises CouncilError if nobody can do its main work."""
        await self._dispatcher.warm_up()
        bench = await self._staffing.bench()
        plan = self._staffing.plan(request, bench)
        return start_job(self._dispatcher, bench, self.changes, request, plan)

    async def delegate(self, assignment: Assignment) -> Handle[Result]:
        """Start one expert. If nobody can sit, the result is an ordinary failed one."""
        await self._dispatcher.warm_up()
        return await delegation.delegate(self._dispatcher, await self._staffing.bench(), assignment)

    async def follow_up(self, id: str, request: FollowUp) -> Handle[Result]:
        """Continue an execution that has ended, from the work that it left."""
        await self._dispatcher.warm_up()
        bench = await self._staffing.bench()
        return await delegation.follow_up(self._dispatcher, bench, self.changes, id, request)
