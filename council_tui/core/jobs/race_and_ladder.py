"""Several writers on one task: all at once in a race, or one after another on a ladder."""

from council_tui.core.changes.ranking import colleagues_of, is_clean, ranked, verdict_on
from council_tui.core.domain.roles import ROLES
from council_tui.core.domain.runs import Run, Seat
from council_tui.core.experts.prompt import failed_attempt
from council_tui.core.jobs.earlier_work import handover_from, results_of
from council_tui.core.jobs.hand_off import hand_off
from council_tui.core.jobs.job_runner import JobRunner, SeatTask, can_be_judged


async def hold_contest(runner: JobRunner) -> Run | None:
    """Returns the best of the writers that sat. Those who prepare for them do so once."""
    seats = list(runner.job.seats)
    writers = [seat for seat in seats if ROLES[seat.role].writes]
    first = seats.index(writers[0])
    await hand_off(runner, seats[:first])
    if not (runner.must_stop or any(run.status == "aborted" for run in runner.runs)):
        hold = _race if runner.job.contest == "race" else _ladder
        await hold(runner, writers, seats[first + len(writers) :])
    best = next(iter(ranked(runner.runs)), None)
    return next((run for run in runner.runs if best and run.id == best.execution_id), None)


async def _race(runner: JobRunner, writers: list[Seat], judges: list[Seat]) -> None:
    origin, handover = await runner.origin(), handover_from(runner.runs)
    ended = await runner.run([SeatTask(seat, handover, origin=origin) for seat in writers])
    # A failing check outweighs any review, so none is paid for.
    hopeful = [run for run in ended if run.change and can_be_judged(run) and not _fails(run)]
    await runner.run(
        [
            SeatTask(_free(runner, judge, taken=n > 0), await runner.evidence(writer), writer)
            for n, writer in enumerate(hopeful)
            for judge in judges
        ]
    )


async def _ladder(runner: JobRunner, writers: list[Seat], judges: list[Seat]) -> None:
    origin, prepared, lesson = await runner.origin(), list(runner.runs), ""
    for seat in writers:
        ended = await runner.run([SeatTask(seat, handover_from(prepared, lesson), origin=origin)])
        if not ended:
            return
        if is_clean(writer := ended[0]):
            handover = handover_from([*prepared, writer], await runner.evidence(writer))
            ended += await runner.run(
                [
                    SeatTask(_free(runner, judge, taken=bool(judge.execution_id)), handover, writer)
                    for judge in judges
                ]
            )
        has_passed = is_clean(writer) and verdict_on(writer, runner.runs) != "reject"
        if has_passed or runner.must_stop or any(run.status == "aborted" for run in ended):
            return
        if writer.result and writer.result.check_obstacle:
            runner.job.warnings.append("The ladder stopped, since the check cannot be run.")
            return
        objections = [run for run in colleagues_of(writer, runner.runs) if run.judged]
        if writer.usage.tokens:
            lesson = failed_attempt(writer, results_of(objections))
    runner.job.warnings.append("No rung passed the check with no flag and no rejection.")


def _free(runner: JobRunner, seat: Seat, *, taken: bool) -> Seat:
    """A judge sits once for each change, so it may need another seat."""
    if taken:
        seat = seat.model_copy(update={"execution_id": None, "waiting": None})
        runner.job.seats.append(seat)
    return seat


def _fails(writer: Run) -> bool:
    return bool(writer.change and writer.change.check and writer.change.check.status == "failed")
