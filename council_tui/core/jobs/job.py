"""A job: a fixed hand-off from seat to seat, with no model in charge."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.record import new_id, now
from council_tui.core.domain.requests import JobRequest
from council_tui.core.domain.results import Outcome, Result
from council_tui.core.domain.roles import ROLES
from council_tui.core.domain.routing.team import Plan
from council_tui.core.domain.runs import Job, JobResult, Run, Seat
from council_tui.core.domain.text import encodable
from council_tui.core.experts.briefing import account_of, evidence_of
from council_tui.core.jobs.dispatch import Dispatcher, Handle
from council_tui.core.jobs.staffing import Bench
from council_tui.core.workspace.changes import Changes
from council_tui.core.workspace.diffing import read_text_patch
from council_tui.core.workspace.origins import fresh_origin


def start_job(
    dispatcher: Dispatcher, bench: Bench, changes: Changes, request: JobRequest, plan: Plan
) -> Handle[JobResult]:
    if obstacle := plan.obstacle:
        raise CouncilError(obstacle)
    relay = _Relay(dispatcher, bench, request, plan)
    return dispatcher.adopt(relay.job.id, relay.carry_out(changes), relay.abort)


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
        self, dispatcher: Dispatcher, bench: Bench, request: JobRequest, plan: Plan
    ) -> None:
        self._dispatcher, self._bench, self._request = dispatcher, bench, request
        self._git = dispatcher.repository.git
        self.job = Job(
            id=new_id("job"),
            host=dispatcher.host,
            task=self._git.guard.redact(request.task),
            check=dispatcher.redacted(request.check),
            task_class=plan.task_class,
            warnings=list(plan.warnings),
            seats=[
                Seat(role=seat.role, model=seat.model, reasoning_level=seat.reasoning_level)
                for seat in plan.experts
            ],
        )
        self._owned = dispatcher.store.jobs.claim(self.job)
        self._results: list[Result] = []
        self._writer: Run | None = None

    def abort(self, reason: str) -> None:
        self._owned.inbox.abort(reason)

    async def carry_out(self, changes: Changes) -> JobResult:
        job = self.job
        status: Outcome = "aborted"
        try:
            for stage in stages(job.seats):
                if self._owned.inbox.abort_reason() is not None:
                    break
                await self._run_stage(stage)
                if not self._goes_on():
                    status = self._status()
                    break
            else:
                status = self._status()
        except CouncilError as error:
            status = "failed"
            job.warnings.append(str(error))
        finally:
            job.status, job.finished_at = status, now()
            self._owned.release()
        if job.change:
            with suppress(CouncilError):
                await changes.tidy(job.change)
        usages = [r.execution_metadata.usage for r in self._results if r.execution_metadata.usage]
        costs = [usage.estimated_cost for usage in usages if usage.estimated_cost is not None]
        return JobResult(
            id=job.id,
            status=status,
            executions=self._results,
            change=job.change,
            cost_usd=round(sum(costs), 8) if usages and len(costs) == len(usages) else None,
            warnings=job.warnings or None,
        )

    async def _run_stage(self, stage: list[Seat]) -> None:
        handover = await self._handover()
        runs = [await self._new_run(seat) for seat in stage]
        worktree = self._writer.worktree if self._writer else None
        handles = []
        for seat, run in zip(stage, runs, strict=True):
            root = Path(worktree) if worktree else None
            brief = replace(self._bench.brief(seat.model), handover=handover, root=root)
            handles.append(self._dispatcher.start(run, brief))
            seat.execution_id = run.id
        self._owned.save()
        results = asyncio.gather(*handles)
        while not results.done():
            if (reason := self._owned.inbox.abort_reason()) is not None:
                for run in runs:
                    self._dispatcher.store.runs.inbox(run.id).abort(reason)
            await asyncio.wait([results], timeout=0.1)
        self._results += results.result()
        if ROLES[stage[0].role].writes:
            self._writer = runs[0]
            self.job.change = runs[0].id if runs[0].change else None
            self._owned.save()

    async def _new_run(self, seat: Seat) -> Run:
        job, request = self.job, self._request
        run = self._dispatcher.new_run(seat.role, seat.model, job.task, request.timeout_ms)
        run.job_id, run.check, run.task_class = job.id, job.check, job.task_class
        run.reasoning_level = seat.reasoning_level
        if ROLES[seat.role].writes:
            run.origin = await asyncio.to_thread(
                fresh_origin, self._git, request.include_uncommitted
            )
        return run

    async def _handover(self) -> str:
        parts = [account_of(result) for result in self._results if result.status != "failed"]
        writer = self._writer
        if writer and writer.origin and writer.change:
            ends = writer.origin.base, writer.change.snapshot
            patch = await asyncio.to_thread(read_text_patch, self._git, *ends)
            parts.append(evidence_of(encodable(patch), writer.change.check))
        return "\n\n".join(parts)

    def _goes_on(self) -> bool:
        """A failed scout or planner leaves the writer to manage. Judges need finished work."""
        if any(result.status == "aborted" for result in self._results):
            return False
        writer = self._writer
        if writer is None:
            has_writer = any(ROLES[seat.role].writes for seat in self.job.seats)
            return has_writer or self._results[-1].status != "failed"
        stopped = writer.result and writer.result.execution_metadata.stopped_by_expert
        return writer.change is not None and writer.status != "failed" and not stopped

    def _status(self) -> Outcome:
        results = self._results
        if any(result.status == "aborted" for result in results):
            return "aborted"
        lead = next((result for result in results if ROLES[result.role].writes), results[0])
        if lead.status != "success":
            return lead.status
        if self._writer and not self._writer.change:
            self.job.warnings.append("The writer reported success but changed no files.")
        judges = [result for result in results if ROLES[result.role].judges]
        objects = any(each.verdict == "reject" or each.status != "success" for each in judges)
        return "partial" if objects else "success"
