"""The usual job: a fixed hand-off from seat to seat, with no model in charge."""

from collections.abc import Sequence
from typing import NamedTuple

from council_tui.core.domain.jobs import Seat
from council_tui.core.domain.roles import ROLES
from council_tui.core.domain.runs import Run
from council_tui.core.jobs.earlier_work import handover_from
from council_tui.core.jobs.job_runner import JobRunner, SeatTask
from council_tui.core.jobs.repairs import until_accepted


class Lineup(NamedTuple):
    before: list[Seat]
    writers: list[Seat]
    # Every seat after the writers is given the change to look at.
    judges: list[Seat]


def lineup_of(seats: Sequence[Seat]) -> Lineup:
    seats = [seat for seat in seats if seat.role != "tester"]
    writers = [seat for seat in seats if ROLES[seat.role].writes]
    first = next((n for n, seat in enumerate(seats) if ROLES[seat.role].writes), len(seats))
    return Lineup(list(seats[:first]), writers, list(seats[first + len(writers) :]))


def stages(readers: Sequence[Seat]) -> list[list[Seat]]:
    """Seats in a stage run at once. A judge needs something to judge."""
    grouped: list[list[Seat]] = []
    for seat in readers:
        if not grouped or ROLES[seat.role].judges:
            grouped.append([])
        grouped[-1].append(seat)
    return grouped


async def read_first(runner: JobRunner, lineup: Lineup) -> bool:
    """Whether a writer is to start. A failed scout or planner leaves it to manage."""
    for stage in stages(lineup.before):
        handover = handover_from(runner.history)
        ended = await runner.run([SeatTask(seat, handover) for seat in stage])
        if runner.must_stop or any(run.status == "aborted" for run in ended):
            return False
        if not (lineup.writers or (ended and ended[-1].status != "failed")):
            return False
    return bool(lineup.writers)


async def hand_off(runner: JobRunner) -> Run | None:
    """Returns the writer's last round, if one sat."""
    lineup = lineup_of(runner.job.seats)
    if not await read_first(runner, lineup):
        return None
    ended = await runner.run([runner.first_round(lineup.writers[0])])
    return await until_accepted(runner, ended[0], lineup.judges) if ended else None
