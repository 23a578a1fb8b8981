"""What Council has to work with: the roster, the checkout, and whatever is wrong with them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from council_tui.core import Checkout, Council, CouncilError

if TYPE_CHECKING:
    from council_tui.core import RosterEntry, Today


@dataclass
class Surroundings:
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


async def survey(council: Council, checkout: Checkout | None = None) -> Surroundings:
    """Without a `checkout`, git is asked too."""
    found = Surroundings(checkout or await council.checkout())
    try:
        security = council.setup.config().security
        found.recording_chosen = security.observability.chosen
        found.roster, found.today = await council.roster(), await council.spending.today()
        found.warnings = council.setup.roster_warnings()
        sandbox = await council.sandbox()
        found.is_unconfined = not (sandbox.active or sandbox.obstacle)
        found.to_agree_to = sandbox.exposure if sandbox.needs_consent else None
        if sandbox.mode == "auto" and sandbox.warning:
            found.warnings = [*found.warnings, sandbox.warning]
        found.write_obstacle = council.routing.write_obstacle(found.checkout)
    except (CouncilError, OSError) as error:
        found.problem = council.redact(str(error))
    return found
