"""What Council has to work with: the roster, the checkout, and whatever is wrong with them."""

from dataclasses import dataclass, field

from council_tui.core import Checkout, Council, CouncilError, RosterEntry


@dataclass
class Surroundings:
    checkout: Checkout = field(default_factory=Checkout)
    # None until it has been read, and while it cannot be.
    roster: list[RosterEntry] | None = None
    # Why no job can start.
    problem: str | None = None
    warnings: list[str] = field(default_factory=list)
    recording_chosen: bool = True


async def survey(council: Council) -> Surroundings:
    found = Surroundings(await council.checkout())
    if found.checkout.obstacle:
        found.warnings.append(f"Experts can only read: {found.checkout.obstacle}")
    try:
        found.recording_chosen = council.setup.config().security.observability.chosen
        found.roster = await council.roster()
        found.warnings += council.setup.roster_warnings()
    except (CouncilError, OSError) as error:
        found.problem = council.redact(str(error))
    return found
