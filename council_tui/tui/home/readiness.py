"""What Council has to work with: the roster, the checkout, and whatever is wrong with them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from council_tui.core import Checkout, Council, CouncilError

if TYPE_CHECKING:
    from council_tui.core import RosterEntry, Today


@dataclass
class Readiness:
    checkout: Checkout = field(default_factory=Checkout)
    # None until it has been read, and while it cannot be.
    roster: list[RosterEntry] | None = None
    # Why no job can start.
    problem: str | None = None
    write_obstacle: str | None = None
    is_unconfined: bool = False
    # What commands could do here, if none runs until the user has agreed to that.
    to_agree_to: str | None = None
    warnings: list[str] = field(default_factory=list)
    recording_chosen: bool = True
    today: Today | None = None


async def read_readiness(council: Council, checkout: Checkout | None = None) -> Readiness:
    """Without a `checkout`, git is asked too."""
    readiness = Readiness(checkout or await council.checkout())
    try:
        security = council.setup.config().security
        readiness.recording_chosen = security.observability.chosen
        readiness.roster, readiness.today = await council.roster(), await council.spending.today()
        readiness.warnings = council.setup.roster_warnings()
        sandbox = await council.sandbox()
        readiness.is_unconfined = not (sandbox.active or sandbox.obstacle)
        readiness.to_agree_to = sandbox.exposure if sandbox.needs_consent else None
        if sandbox.mode == "auto" and sandbox.warning:
            readiness.warnings = [*readiness.warnings, sandbox.warning]
        readiness.write_obstacle = council.routing.write_obstacle(readiness.checkout)
    except (CouncilError, OSError) as error:
        readiness.problem = council.redact(str(error))
    return readiness
