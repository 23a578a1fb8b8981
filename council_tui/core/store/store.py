"""The files of one workspace, opened together."""

from collections.abc import Mapping

from council_tui.core.domain.runs import Job, Run
from council_tui.core.store.compositions_file import CompositionsFile
from council_tui.core.store.config_file import ConfigFile
from council_tui.core.store.paths import Paths
from council_tui.core.store.registry import Registry
from council_tui.core.store.state_file import StateFile


class Store:
    def __init__(self, paths: Paths, environ: Mapping[str, str]) -> None:
        self.paths = paths
        self.config = ConfigFile(paths, environ)
        self.compositions = CompositionsFile(paths.compositions)
        self.state = StateFile(paths.state)
        self.runs = Registry(paths.home, "run", Run)
        self.jobs = Registry(paths.home, "job", Job)
