"""A job: a fixed hand-off from seat to seat, with no model in charge."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.record import new_id, now
from council_tui.core.domain.reports import Report
from council_tui.core.domain.requests import JobRequest
from council_tui.core.domain.results import Outcome, Result
from council_tui.core.domain.roles import ROLES
from council_tui.core.domain.routing.scoring import Ranking
from council_tui.core.domain.routing.team import Plan
from council_tui.core.domain.runs import Job, JobResult, Run, Seat
from council_tui.core.domain.text import encodable
from council_tui.core.experts.briefing import account_of, evidence_of
from council_tui.core.experts.purse import Purse
from council_tui.core.jobs.dispatch import Handle
from council_tui.core.jobs.seating import place, refusal, take_seat
from council_tui.core.jobs.workplace import Workplace
from council_tui.core.workspace.checkout import Checkout
from council_tui.core.workspace.diffing import read_text_patch
from council_tui.core.workspace.placement import trespass

_POLL_SECONDS = 0.1


async def start_job(here: Workplace, request: JobRequest) -> Handle[JobResult]:
    await here.dispatcher.warm_up()
    bench, paths = await here.staffing.bench(), here.store.paths
    plan = here.staffing.plan(request, bench, may_wait=True)
    if obstacle := trespass(bench.config.security, paths, paths.cwd) or plan.obstacle:
        raise CouncilError(obstacle)
    relay = _Relay(here, bench.checkout, request, plan)
    return here.dispatcher.adopt(relay._owned, relay.carry_out())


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


class _Relay:
    def __init__(
        self, here: Workplace, checkout: Checkout, request: JobRequest, plan: Plan
    ) -> None:
        self._here, self._checkout, self._request = here, checkout, request
        self._git, dispatcher = here.repository.git, here.dispatcher
        self._composition = here.staffing.composition_for(request)
        self._purse = Purse(request.budget_usd, self._note_pause)
        self.job = Job(
            id=new_id("job"),
            host=dispatcher.host,
            task=self._git.guard.redact(request.task),
            check=dispatcher.check_for(request.check, here.store.paths.subfolder),
            task_class=plan.task_class,
            budget_usd=request.budget_usd,
            warnings=list(plan.warnings),
            seats=[
                Seat(role=seat.role, model=seat.model, reasoning_level=seat.reasoning_level)
                for seat in plan.experts
            ],
        )
        self._owned = dispatcher.store.jobs.claim(self.job)
        self._runs: list[Run] = []
        self._results: list[Result] = []
        self._writer: Run | None = None
        self._is_aborted = False

    def abort(self, reason: str) -> None:
        self._owned.inbox.abort(reason)

    async def carry_out(self) -> JobResult:
        job = self.job
        status: Outcome = "aborted"
        try:
            for stage in stages(job.seats):
                if self._owned.inbox.abort_reason() is not None or self._owned.interruption:
                    break
                await self._run_stage(stage)
                if not self._goes_on():
                    status = self._status()
                    break
            else:
                status = self._status()
            if any(run.interrupted for run in self._runs) or self._owned.interruption:
                status, job.interrupted = "failed", True
        except CouncilError as error:
            status = "failed"
            job.warnings.append(str(error))
        finally:
            job.status, job.finished_at = status, now()
            self._owned.release()
        if job.change:
            with suppress(CouncilError):
                await self._here.changes.tidy(job.change)
        charges = [run.charge for run in self._runs if run.usage.tokens]
        known = [charge for charge in charges if charge is not None]
        return JobResult(
            id=job.id,
            status=status,
            executions=self._results,
            change=job.change,
            cost_usd=round(sum(known), 8) if known and known == charges else None,
            warnings=job.warnings or None,
        )

    def _note_pause(self) -> None:
        self.job.paused = self._purse.is_paused or None
        self.job.budget_usd = self._purse.limit
        self._owned.save()

    async def _run_stage(self, stage: list[Seat]) -> None:
        handover, unseated = await self._handover(), list(stage)
        started: list[tuple[Run, asyncio.Future[Result]]] = []
        while True:
            if (reason := self._owned.inbox.abort_reason()) is not None:
                self._is_aborted |= bool(unseated)
                unseated.clear()
                for run, _ in started:
                    self._here.store.runs.inbox(run.id).abort(reason)
            for seat in list(unseated):
                if seated := await self._seat(seat, handover):
                    started.append((seated[0], asyncio.ensure_future(seated[1])))
                    seat.model, seat.reasoning_level = seated[0].model, seated[0].reasoning_level
                    seat.execution_id, seat.waiting = seated[0].id, None
                    unseated.remove(seat)
                    self._owned.save()
                elif not seat.waiting:
                    seat.waiting = True
                    self._owned.save()
            if working := [outcome for _, outcome in started if not outcome.done()]:
                await asyncio.wait(working, timeout=_POLL_SECONDS)
            elif unseated:
                await asyncio.sleep(_POLL_SECONDS)
            else:
                break
        self._runs += [run for run, _ in started]
        self._results += [outcome.result() for _, outcome in started]
        self._is_aborted |= any(run.status == "aborted" for run in self._runs)
        if started and ROLES[stage[0].role].writes:
            self._writer = writer = started[0][0]
            self.job.change = writer.id if writer.change else None
            self._owned.save()

    async def _seat(self, seat: Seat, handover: str) -> tuple[Run, Handle[Result]] | None:
        """Ranked afresh, since limits may have been reached meanwhile. None while it must wait."""
        here, job, request = self._here, self.job, self._request
        run = here.dispatcher.new_run(seat.role, job.task, request.timeout_ms)
        run.job_id, run.check, run.task_class = job.id, job.check, job.task_class
        try:
            bench = await here.staffing.bench(self._checkout)
            earlier = {each.model for each in job.seats[: job.seats.index(seat)]}
            criteria = replace(
                bench.seat_criteria(seat.role, request, self._composition),
                seated=[each.model for each in bench.candidates if each.key in earlier],
                planned=seat.model,
            )
            brief = await take_seat(here.store.slots, bench, run, criteria, self._purse)
            if isinstance(brief, Ranking):
                if brief.in_order(queued=True):
                    return None
                return run, here.dispatcher.refuse(run, refusal(run, brief))
            with brief.slot.released_on_failure():
                await place(self._git, bench, run, include_uncommitted=request.include_uncommitted)
        except CouncilError as error:
            report = Report("failed", str(error), failure_type="permission_error")
            return run, here.dispatcher.refuse(run, report)
        root = Path(self._writer.worktree) if self._writer and self._writer.worktree else None
        return run, here.dispatcher.start(run, replace(brief, handover=handover, root=root))

    async def _handover(self) -> str:
        parts = [account_of(result) for result in self._results if result.status != "failed"]
        writer = self._writer
        if writer and writer.origin and writer.change:
            ends = writer.origin.base, writer.change.snapshot
            patch = await asyncio.to_thread(read_text_patch, self._git, *ends)
            parts.append(evidence_of(encodable(patch), writer.change))
        return "\n\n".join(parts)

    def _goes_on(self) -> bool:
        """A failed scout or planner leaves the writer to manage. Judges need finished work."""
        if self._is_aborted or self._is_out_of_money():
            return False
        writer = self._writer
        if writer is None:
            has_writer = any(ROLES[seat.role].writes for seat in self.job.seats)
            return has_writer or self._results[-1].status != "failed"
        stopped = writer.result and writer.result.execution_metadata.stopped_by_expert
        # Outside git, nobody can tell whether a writer in place has changed anything.
        has_work = writer.change is not None or writer.origin is None
        return has_work and writer.status != "failed" and not stopped

    def _is_out_of_money(self) -> bool:
        return any(result.execution_metadata.stopped_at_budget for result in self._results)

    def _status(self) -> Outcome:
        results = self._results
        if self._is_aborted:
            return "aborted"
        if self._is_out_of_money():
            self.job.warnings.append("The job stopped at its budget. Its work so far is kept.")
            return "partial"
        lead = next((result for result in results if ROLES[result.role].writes), results[0])
        if lead.status != "success":
            return lead.status
        if self._writer and self._writer.origin and not self._writer.change:
            self.job.warnings.append("The writer reported success but changed no files.")
        judges = [result for result in results if ROLES[result.role].judges]
        rejecting = (ROLES[each.role].short for each in judges if each.verdict == "reject")
        self.job.warnings += [f"The {role} rejected the change." for role in rejecting]
        objects = any(each.verdict == "reject" or each.status != "success" for each in judges)
        return "partial" if objects else "success"
