"""The limits as the doctor sees them: read afresh, and never written to."""

from contextlib import suppress
from functools import cached_property

from council_tui.core.domain.config import Config
from council_tui.core.domain.errors import ConfigError
from council_tui.core.limits.conditions import Conditions
from council_tui.core.limits.files import LimitFiles
from council_tui.core.limits.route_policy_file import PolicyFile
from council_tui.core.limits.token_ledger import Ledger
from council_tui.core.store.files import read_object
from council_tui.core.store.last_good import parsed
from council_tui.core.store.store import Store


class ReadOnlyLimits(LimitFiles):
    """An ordinary one copies a good policy, moves a damaged ledger aside and sweeps its slots."""

    def __init__(self, store: Store, session_key: str) -> None:
        super().__init__(store, session_key)
        self.policy = PolicyFile(store.paths.policy, store.paths.data, saves_copy=False)

    @cached_property
    def settings(self) -> Config:
        """The defaults stand in for a broken file, so that the rest can still be examined."""
        with suppress(ConfigError):
            return self.config.load()
        return Config()

    def conditions(self, *, counting_slots: bool = False) -> Conditions:
        ledger = Ledger()
        with suppress(ConfigError):
            ledger = read_ledger(self)
        return Conditions(
            self.settings, self.assessment.load(), self.policy.load(), self.session_key, ledger
        )


def read_ledger(limits: LimitFiles) -> Ledger:
    return parsed(Ledger, read_object(limits.ledger.path), limits.ledger.path)
