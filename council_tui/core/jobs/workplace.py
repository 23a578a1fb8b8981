"""The parts that serve one repository, wired together."""

from collections.abc import Mapping
from dataclasses import dataclass

from council_tui.core.domain.keys import KeyGuard
from council_tui.core.jobs.dispatch import Dispatcher
from council_tui.core.jobs.staffing import Staffing
from council_tui.core.providers.roster_source import RosterSource
from council_tui.core.store.paths import Paths
from council_tui.core.store.store import Store
from council_tui.core.workspace.changes import Changes
from council_tui.core.workspace.repository import Repository


@dataclass(frozen=True)
class Workplace:
    store: Store
    repository: Repository
    staffing: Staffing
    dispatcher: Dispatcher
    changes: Changes


class Workplaces:
    """The one that Council was started in, and any other that work has been sent to."""

    def __init__(
        self,
        paths: Paths,
        environ: Mapping[str, str],
        guard: KeyGuard,
        source: RosterSource,
        host: str,
        session_key: str,
    ) -> None:
        self._environ, self._guard, self._source = environ, guard, source
        self._host, self._session_key = host, session_key
        self._opened: dict[Paths, Workplace] = {}
        self.home = self.at(paths)

    def at(self, paths: Paths) -> Workplace:
        if paths not in self._opened:
            store = Store(paths, self._environ)
            repository = Repository(store, self._environ, self._guard, self._source.files)
            self._opened[paths] = Workplace(
                store,
                repository,
                Staffing(store, self._source, repository, self._session_key),
                Dispatcher(store, repository, self._host),
                Changes(store, repository),
            )
        return self._opened[paths]

    def holding(self, execution_id: str) -> Workplace:
        store = self.home.store
        registry = store.runs_holding(execution_id)
        run = None if registry is store.runs else registry.find(execution_id)
        return (
            self.at(store.paths.moved_to(run.repository)) if run and run.repository else self.home
        )

    @property
    def dispatchers(self) -> list[Dispatcher]:
        return [each.dispatcher for each in self._opened.values()]
