"""Running a job's seats, a stage at a time, under one budget."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from council_tui.core.changes.base_commit import fresh_origin
from council_tui.core.domain.changes import Origin
from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.requests import JobRequest
from council_tui.core.domain.results import Result
from council_tui.core.domain.runs import Job, Run, Seat
from council_tui.core.jobs.earlier_work import evidence_for, results_of
from council_tui.core.jobs.launch import Launched, Refusal, launch, record_refusal
from council_tui.core.jobs.run_spec import RunSpec
from council_tui.core.jobs.services import Services
from council_tui.core.limits.shared_budget import SharedBudget
from council_tui.core.staffing.scoring import Criteria
from council_tui.core.staffing.snapshot import StaffingSnapshot
from council_tui.core.workspace.git.checkout import Checkout

_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class SeatTask:
    """A seat, and what it is given."""

    seat: Seat
    handover: str
    # The writer whose work it is to look at.
    writer: Run | None = None
    # What a contender starts from. It has no stand-in, since the next best model is its rival.
    origin: Origin | None = None


class JobRunner:
    def __init__(
        self, services: Services, checkout: Checkout, request: JobRequest, job: Job
    ) -> None:
        self._services, self._checkout, self._request = services, checkout, request
        self._git = services.repository.git
        self._composition = services.staffing.composition_for(request)
        self._shared_budget = SharedBudget(request.budget_usd, self._note_pause)
        self.job, self.owned = job, services.store.jobs.claim(job)
        # Those that have ended, in the order of their stages.
        self.runs: list[Run] = []

    @property
    def is_called_off(self) -> bool:
        return self.owned.inbox.abort_reason() is not None

    @property
    def is_interrupted(self) -> bool:
        return bool(self.owned.interruption) or any(run.interrupted for run in self.runs)

    @property
    def is_out_of_money(self) -> bool:
        return any(each.execution_metadata.stopped_at_budget for each in results_of(self.runs))

    @property
    def must_stop(self) -> bool:
        return self.is_called_off or self.is_interrupted or self.is_out_of_money

    async def origin(self) -> Origin:
        return await asyncio.to_thread(fresh_origin, self._git, self._request.include_uncommitted)

    async def evidence(self, writer: Run) -> str:
        return await evidence_for(self._git, writer)

    async def run(self, stage: Sequence[SeatTask]) -> list[Run]:
        """All at once, as slots allow. Those that never got to sit are missing from the list."""
        unseated = list(stage)
        started: list[tuple[Run, asyncio.Future[Result]]] = []
        while True:
            if self.must_stop or self._shared_budget.refusal:
                unseated.clear()
            if (reason := self.owned.inbox.abort_reason()) is not None:
                for run, _ in started:
                    self._services.store.runs.inbox(run.id).abort(reason)
            for run, _ in started if self.owned.interruption else ():
                self._services.live.interrupt(run.id, self.owned.interruption or "")
            for task in list(unseated):
                seat = task.seat
                try:
                    launched = await self._launch(task)
                except CouncilError as error:
                    # Not even a failed run could be recorded, and the others must not work on.
                    self.owned.interruption = str(error)
                    self.job.warnings.append(str(error))
                    break
                if launched:
                    run = launched.run
                    started.append((run, asyncio.ensure_future(launched.handle)))
                    seat.model, seat.reasoning_level = run.model, run.reasoning_level
                    seat.execution_id, seat.waiting = run.id, None
                    unseated = [each for each in unseated if each is not task]
                    self.owned.save()
                elif not seat.waiting:
                    seat.waiting = True
                    self.owned.save()
            if working := [outcome for _, outcome in started if not outcome.done()]:
                await asyncio.wait(working, timeout=_POLL_SECONDS)
            elif unseated:
                await asyncio.sleep(_POLL_SECONDS)
            else:
                break
        self.runs += (ended := [run for run, _ in started])
        return ended

    async def _launch(self, task: SeatTask) -> Launched | None:
        """Ranked afresh, since limits may have been reached meanwhile. None while it must wait."""
        services, job, writer = self._services, self.job, task.writer
        spec = RunSpec(
            task.seat.role,
            job.task,
            self._request.timeout_ms,
            self._shared_budget,
            task_class=job.task_class,
            origin=task.origin,
            include_uncommitted=self._request.include_uncommitted,
            handover=task.handover,
            job=job,
            judged=writer.id if writer else None,
            root=Path(writer.worktree) if writer and writer.worktree else None,
        )
        try:
            snapshot = await services.snapshots.read(self._checkout)
            outcome = await launch(services, spec, snapshot, self._criteria(task, snapshot))
        except CouncilError as error:
            outcome = Refusal(str(error))
        if isinstance(outcome, Launched):
            return outcome
        return None if outcome.may_wait else await record_refusal(services, spec, outcome)

    def _criteria(self, task: SeatTask, snapshot: StaffingSnapshot) -> Criteria:
        job, seat = self.job, task.seat
        position = next(n for n, each in enumerate(job.seats) if each is seat)
        earlier = {each.model for each in job.seats[:position] if each.role != seat.role}
        criteria = replace(
            snapshot.seat_criteria(seat.role, self._request, self._composition),
            seated=[each.model for each in snapshot.candidates if each.key in earlier],
            planned=seat.model,
        )
        if task.origin:
            why = f"it has a place in the {job.contest}"
            return replace(criteria, pin=seat.model, pinned_because=why)
        return criteria

    def _note_pause(self) -> None:
        self.job.paused = self._shared_budget.is_paused or None
        self.job.budget_usd = self._shared_budget.limit
        self.owned.save()


def can_be_judged(writer: Run) -> bool:
    """Judges need finished work."""
    stopped = writer.result and writer.result.execution_metadata.stopped_by_expert
    # Outside git, nobody can tell whether a writer in place has changed anything.
    has_work = writer.change is not None or writer.origin is None
    return has_work and writer.status not in ("failed", "aborted") and not stopped
