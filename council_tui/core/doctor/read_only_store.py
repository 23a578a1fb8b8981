"""The store as the doctor sees it: read afresh, and never written to."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

from council_tui.core.domain.config import Config
from council_tui.core.domain.errors import ConfigError
from council_tui.core.limits.route_policy_file import PolicyFile
from council_tui.core.limits.token_caps import Ledger
from council_tui.core.staffing.candidates import Conditions
from council_tui.core.store.files import read_object
from council_tui.core.store.last_good import parsed
from council_tui.core.store.paths import Paths
from council_tui.core.store.store import Store


class UntouchedStore(Store):
    """An ordinary one copies a good policy, moves a damaged ledger aside and sweeps its slots."""

    def __init__(self, paths: Paths, environ: Mapping[str, str]) -> None:
        super().__init__(paths, environ)
        self.policy = PolicyFile(paths.policy, paths.data, saves_copy=False)

    @cached_property
    def settings(self) -> Config:
        """The defaults stand in for a broken file, so that the rest can still be examined."""
        with suppress(ConfigError):
            return self.config.load()
        return Config()

    def read_ledger(self) -> Ledger:
        return parsed(Ledger, read_object(self.ledger.path), self.ledger.path)

    def conditions(self, session_key: str, *, for_routing: bool = True) -> Conditions:
        ledger = Ledger()
        with suppress(ConfigError):
            ledger = self.read_ledger()
        return Conditions(
            self.settings, self.assessment.load(), self.policy.load(), session_key, ledger
        )
