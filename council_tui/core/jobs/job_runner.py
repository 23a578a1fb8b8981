"""Running a job's seats, a stage at a time, under one budget."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from council_tui.core.changes.origins import fresh_origin
from council_tui.core.domain.changes import Origin
from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.reports import Report
from council_tui.core.domain.requests import JobRequest
from council_tui.core.domain.results import Result
from council_tui.core.domain.runs import Job, Run, Seat
from council_tui.core.domain.text import encodable
from council_tui.core.experts.prompt import account_of, evidence_of
from council_tui.core.jobs.dispatch import Handle
from council_tui.core.jobs.launch import place, refusal, take_seat
from council_tui.core.jobs.services import Services
from council_tui.core.limits.shared_budget import SharedBudget
from council_tui.core.staffing.scoring import Ranking
from council_tui.core.workspace.git.checkout import Checkout
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.git.diff import read_text_patch

_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Posting:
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

    async def run(self, stage: Sequence[Posting]) -> list[Run]:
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
                self._services.dispatcher.interrupt(run.id, self.owned.interruption or "")
            for posting in list(unseated):
                seat = posting.seat
                try:
                    seated = await self._seat(posting)
                except CouncilError as error:
                    # Not even a failed run could be recorded, and the others must not work on.
                    self.owned.interruption = str(error)
                    self.job.warnings.append(str(error))
                    break
                if seated:
                    started.append((seated[0], asyncio.ensure_future(seated[1])))
                    seat.model, seat.reasoning_level = seated[0].model, seated[0].reasoning_level
                    seat.execution_id, seat.waiting = seated[0].id, None
                    unseated = [each for each in unseated if each is not posting]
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

    async def _seat(self, posting: Posting) -> tuple[Run, Handle[Result]] | None:
        """Ranked afresh, since limits may have been reached meanwhile. None while it must wait."""
        services, job, request, seat = self._services, self.job, self._request, posting.seat
        run, writer = (
            services.dispatcher.new_run(seat.role, job.task, request.timeout_ms),
            posting.writer,
        )
        run.job_id, run.task_class = job.id, job.task_class
        run.check, run.check_is_confirmed = job.check, job.check_is_confirmed
        run.judged = writer.id if writer else None
        try:
            snapshot = await services.staffing.snapshot(self._checkout)
            position = next(n for n, each in enumerate(job.seats) if each is seat)
            earlier = {each.model for each in job.seats[:position] if each.role != seat.role}
            criteria = replace(
                snapshot.seat_criteria(seat.role, request, self._composition),
                seated=[each.model for each in snapshot.candidates if each.key in earlier],
                planned=seat.model,
            )
            if posting.origin:
                why = f"it has a place in the {job.contest}"
                criteria = replace(criteria, pin=seat.model, pinned_because=why)
            context = await take_seat(
                services.store.slots, snapshot, run, criteria, self._shared_budget
            )
            if isinstance(context, Ranking):
                if context.in_order(queued=True):
                    return None
                return run, services.dispatcher.refuse(run, refusal(run, context))
            run.origin = posting.origin and posting.origin.model_copy()
            try:
                if run.origin is None:
                    uncommitted = request.include_uncommitted
                    await place(self._git, snapshot, run, include_uncommitted=uncommitted)
            except BaseException:
                context.slot.release()
                raise
        except CouncilError as error:
            report = Report("failed", str(error), failure_type="permission_error")
            return run, services.dispatcher.refuse(run, report)
        root = Path(writer.worktree) if writer and writer.worktree else None
        return run, services.dispatcher.start(
            run, replace(context, handover=posting.handover, root=root)
        )

    def _note_pause(self) -> None:
        self.job.paused = self._shared_budget.is_paused or None
        self.job.budget_usd = self._shared_budget.limit
        self.owned.save()


async def evidence_for(git: Git, writer: Run) -> str:
    """Its diff and what Council observed, with nothing that says who wrote it."""
    if not (writer.origin and writer.change):
        return ""
    ends = writer.origin.base, writer.change.snapshot
    patch = await asyncio.to_thread(read_text_patch, git, *ends)
    return evidence_of(encodable(patch), writer.change)


def results_of(runs: Sequence[Run]) -> list[Result]:
    return [run.result for run in runs if run.result]


def handover_from(runs: Sequence[Run], *more: str) -> str:
    accounts = (account_of(result) for result in results_of(runs) if result.status != "failed")
    return "\n\n".join(filter(None, [*accounts, *more]))


def can_be_judged(writer: Run) -> bool:
    """Judges need finished work."""
    stopped = writer.result and writer.result.execution_metadata.stopped_by_expert
    # Outside git, nobody can tell whether a writer in place has changed anything.
    has_work = writer.change is not None or writer.origin is None
    return has_work and writer.status not in ("failed", "aborted") and not stopped
