"""The parts that serve one repository, wired together. Each is loaded when it is first needed."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from council_tui.core.domain.keys import KeyGuard
from council_tui.core.store.paths import Paths
from council_tui.core.store.store import Store
from council_tui.core.workspace.moved_projects import follow_the_project

if TYPE_CHECKING:
    from council_tui.core.jobs.dispatch import Dispatcher
    from council_tui.core.providers.roster.source import RosterSource
    from council_tui.core.shipping.changes import Changes
    from council_tui.core.staffing.staffing import Staffing
    from council_tui.core.workspace.repository import Repository


@dataclass(frozen=True)
class Session:
    """What one Council's services share, in every repository."""

    environ: Mapping[str, str]
    keys: Callable[[], tuple[KeyGuard, RosterSource]]
    host: str
    key: str


class Services:
    def __init__(self, paths: Paths, session: Session) -> None:
        follow_the_project(paths)
        self.store, self._session = Store(paths, session.environ), session

    @cached_property
    def repository(self) -> Repository:
        from council_tui.core.workspace.repository import Repository

        guard, source = self._session.keys()
        return Repository(self.store, self._session.environ, guard, source.files)

    @cached_property
    def staffing(self) -> Staffing:
        from council_tui.core.staffing.staffing import Staffing

        return Staffing(self.store, self._session.keys()[1], self.repository, self._session.key)

    @cached_property
    def dispatcher(self) -> Dispatcher:
        from council_tui.core.jobs.dispatch import Dispatcher

        return Dispatcher(self.store, self.repository, self._session.host)

    @cached_property
    def changes(self) -> Changes:
        from council_tui.core.shipping.changes import Changes

        return Changes(self.store, self.repository)

    @property
    def may_have_merged(self) -> bool:
        """Whether any merge or undo could be left to settle, or to tell of."""
        return "changes" in vars(self) or any(self.store.paths.home.glob("merge-*.json"))


class ServiceCache:
    """The one that Council was started in, and any other that work has been sent to."""

    def __init__(self, paths: Paths, session: Session) -> None:
        self._session = session
        self._opened: dict[Paths, Services] = {}
        self.home = self.at(paths)

    def at(self, paths: Paths) -> Services:
        if paths not in self._opened:
            self._opened[paths] = Services(paths, self._session)
        return self._opened[paths]

    def holding(self, execution_id: str) -> Services:
        store = self.home.store
        registry = store.runs_holding(execution_id)
        run = None if registry is store.runs else registry.find(execution_id)
        return (
            self.at(store.paths.moved_to(run.repository)) if run and run.repository else self.home
        )

    @property
    def dispatchers(self) -> list[Dispatcher]:
        return [each.dispatcher for each in self._opened.values() if "dispatcher" in vars(each)]
