"""The usual job: a fixed hand-off from seat to seat, with no model in charge."""

from collections.abc import Sequence

from council_tui.core.domain.roles import ROLES
from council_tui.core.domain.runs import Run, Seat
from council_tui.core.jobs.earlier_work import handover_from
from council_tui.core.jobs.job_runner import JobRunner, SeatTask, can_be_judged


def stages(seats: Sequence[Seat]) -> list[list[Seat]]:
    """Seats in a stage run at once. A writer works alone, and a judge needs something to judge."""
    grouped: list[list[Seat]] = []
    written = False
    for seat in seats:
        role = ROLES[seat.role]
        after_writer = bool(grouped) and ROLES[grouped[-1][0].role].writes
        if not grouped or role.writes or after_writer or (role.judges and not written):
            grouped.append([])
        grouped[-1].append(seat)
        written |= role.writes
    return grouped


async def hand_off(runner: JobRunner, seats: Sequence[Seat]) -> Run | None:
    """Returns the writer, if one sat. A failed scout or planner leaves it to manage."""
    writer, has_writer = None, any(ROLES[seat.role].writes for seat in runner.job.seats)
    for stage in stages(seats):
        handover = handover_from(runner.runs, await runner.evidence(writer) if writer else "")
        ended = await runner.run([SeatTask(seat, handover, writer) for seat in stage])
        if ended and ROLES[stage[0].role].writes:
            writer = ended[0]
            runner.job.change = writer.id if writer.change else None
            runner.owned.save()
        if runner.must_stop or any(run.status == "aborted" for run in ended):
            break
        if not (can_be_judged(writer) if writer else has_writer or ended[-1].status != "failed"):
            break
    return writer
