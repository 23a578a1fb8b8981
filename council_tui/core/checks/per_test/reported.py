"""One test's result, as its runner gave it."""

from council_tui.core.domain.check_runs import Ending
from council_tui.core.domain.record import Record


class Reported(Record):
    name: str
    status: Ending
    output: str = ""
    # Its runner has been told to exit with 0 even if it fails.
    is_spared: bool = False
