"""What a ladder comes to, and the cheapest one that is as good as the strongest model alone."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from council_tui.core.staffing.estimates.difficulty import SHARES, chances_by_difficulty

MOST_RUNGS = 3
# How much less often than the strongest model a plan may be right.
TOLERANCE = 0.015
# How much more often a ladder has to be, if it leaves that model out. Of many such ladders, the
# cheapest that looks good enough tends to be one whose models are overrated.
MARGIN = 0.06
# Of an attempt's cost. A repair goes on with a conversation that the provider has cached.
REPAIR = 0.2
_SHORTLIST = 10


class Gate(NamedTuple):
    """How often the proof and the judges are wrong. `docs/reference/proof.md` has the method."""

    accepts_wrong: float
    refuses_right: float

    def accepts(self, chance: float) -> float:
        """The share of changes that it accepts, of a model with that chance of being right."""
        return chance * (1 - self.refuses_right) + (1 - chance) * self.accepts_wrong


WITH_TESTER, WITHOUT_TESTER = Gate(4 / 60, 1 / 30), Gate(31 / 60, 0)


class Rung(NamedTuple):
    ability: float
    cost: float


class Climb(NamedTuple):
    """A ladder so far."""

    # The places of its rungs among those offered, and how many attempts each makes on average.
    rungs: tuple[int, ...] = ()
    attempts: tuple[float, ...] = ()
    # The chance of a right result, and the expected cost.
    chance: float = 0
    cost: float = 0
    # At each step of difficulty, the share of all tasks for which no change has been accepted.
    left: Sequence[float] = SHARES
    # The part of `chance` in which its last change is right but refused. A further rung loses it.
    unaccepted: float = 0


class Ladders:
    """`judging` is the cost of judging one attempt."""

    def __init__(self, offered: Sequence[Rung], gate: Gate, repairs: int, judging: float) -> None:
        self._offered, self._gate, self._repairs, self._judging = offered, gate, repairs, judging
        self._chances: dict[int, list[float]] = {}

    def climb(self, places: Sequence[int]) -> Climb:
        climb = Climb()
        for place in places:
            climb = self._then(climb, place)
        return climb

    def cheapest(self, strongest: int, most_rungs: int = MOST_RUNGS) -> Climb:
        """Of those that are right about as often as the `strongest` alone, which may be it."""
        best, shortlist = self.climb([strongest]), self._shortlist(strongest)
        alone, climbs = best.chance, [Climb()]

        def is_good(climb: Climb) -> bool:
            is_safe = strongest in climb.rungs or len(climb.rungs) == 1
            return climb.chance >= alone + (-TOLERANCE if is_safe else MARGIN)

        for _ in range(most_rungs):
            longer = [
                self._then(climb, place)
                for climb in climbs
                for place in shortlist
                if place not in climb.rungs
                and climb.cost + sum(climb.left) * self._offered[place].cost < best.cost
            ]
            best = min([best, *filter(is_good, longer)], key=lambda climb: climb.cost)
            climbs = [climb for climb in longer if climb.cost < best.cost]
        return best

    def _then(self, climb: Climb, place: int) -> Climb:
        if place not in self._chances:
            self._chances[place] = chances_by_difficulty(self._offered[place].ability)
        gate, chances = self._gate, self._chances[place]
        pairs = list(zip(climb.left, chances, strict=True))
        right = sum([share * chance for share, chance in pairs])
        left = [share * (1 - gate.accepts(chance)) for share, chance in pairs]
        reached = sum(climb.left)
        attempts = reached + sum(left) * self._repairs * REPAIR
        return Climb(
            (*climb.rungs, place),
            (*climb.attempts, attempts),
            climb.chance - climb.unaccepted + right,
            climb.cost + attempts * self._offered[place].cost + reached * self._judging,
            left,
            right * gate.refuses_right,
        )

    def _shortlist(self, strongest: int) -> list[int]:
        """Each that is abler than all cheaper ones, and then those that would be without them."""
        offered = self._offered
        rest = sorted(range(len(offered)), key=lambda n: (offered[n].cost, -offered[n].ability))
        chosen: list[int] = []
        for _ in range(2):
            front, ablest = [], -math.inf
            for place in rest:
                if offered[place].ability > ablest:
                    front.append(place)
                    ablest = offered[place].ability
            room = min(len(front), _SHORTLIST - len(chosen))
            chosen += [front[round(n * (len(front) - 1) / max(1, room - 1))] for n in range(room)]
            taken = set(front)
            rest = [place for place in rest if place not in taken]
        return list(dict.fromkeys([*chosen, strongest]))
