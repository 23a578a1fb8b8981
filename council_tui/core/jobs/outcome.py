"""Whether a job that has ended is a success, from its writer's result and its judges' verdicts."""

from collections.abc import Sequence

from council_tui.core.changes.ranking import colleagues_of, is_clean, ranked
from council_tui.core.domain.jobs import Job, JobResult
from council_tui.core.domain.results import Outcome, Result
from council_tui.core.domain.roles import ROLES
from council_tui.core.domain.runs import Run
from council_tui.core.jobs.earlier_work import results_of
from council_tui.core.jobs.job_runner import JobRunner


def outcome_of(runner: JobRunner, writer: Run | None) -> Outcome:
    """A racer that is aborted only drops out, so of the rivals only the best one counts."""
    warnings = runner.job.warnings
    team = [writer, *colleagues_of(writer, runner.runs)] if writer else runner.runs
    counted = team if runner.job.contest == "race" else runner.runs
    if runner.is_interrupted:
        return "failed"
    if not team or runner.is_called_off or any(run.status == "aborted" for run in counted):
        return "aborted"
    if runner.is_out_of_money:
        warnings.append("The job stopped at its budget. Its work so far is kept.")
        return "partial"
    if held := next((run for run in runner.runs if run.go_ahead is False), None):
        warnings.append("No writer started, since the planner gave no plan to go ahead with.")
        return "failed" if held.status == "failed" else "partial"
    results = results_of(team)
    if writer and writer.repair and writer.changed_nothing and writer.status != "failed":
        warnings.append("The last repair changed nothing.")
    if writer and writer.repair and writer.status == "failed":
        warnings.append(f"The last repair was cut short. {writer.follows} has the work before it.")
        return "partial"
    if results[0].status != "success":
        return results[0].status
    if writer and writer.origin and not writer.change:
        warnings.append("The writer reported success but changed no files.")
        return "partial"
    if writer and _is_an_idle_follow_up(runner, writer):
        return "partial"
    judges = [result for result in results if ROLES[result.role].judges]
    rejecting = (ROLES[each.role].short for each in judges if each.verdict == "reject")
    warnings += [f"The {role} rejected the change." for role in rejecting]
    objects = any(each.verdict == "reject" or each.status != "success" for each in judges)
    is_flagged = bool(writer and writer.change and writer.change.flags)
    if is_flagged and runner.job.contest == "race":
        warnings.append("The best attempt changes tests, or code that git runs. Read it first.")
    # A contest chooses for the user, so it does not call a flagged change a success.
    objects |= is_flagged and runner.job.contest == "race"
    objects |= runner.job.contest == "ladder" and not (writer and is_clean(writer))
    return "partial" if objects else "success"


def _is_an_idle_follow_up(runner: JobRunner, writer: Run) -> bool:
    """It changed nothing, and was not there to see unfinished work to its end."""
    earlier = next((run for run in runner.history if run.id == writer.follows), None)
    had_finished = earlier is not None and earlier.status == "success"
    return bool(writer.changed_nothing) and had_finished and len(runner.runs) == 1


def result_of(job: Job, runs: Sequence[Run]) -> JobResult:
    """Of a job that has ended."""
    assert job.status != "running"
    charges = [run.charge for run in runs if run.usage.tokens]
    known = [charge for charge in charges if charge is not None]
    return JobResult(
        id=job.id,
        status=job.status,
        executions=results_of(runs),
        change=job.change,
        candidates=ranked(runs) if job.contest else None,
        cost_usd=round(sum(known), 8) if known and known == charges else None,
        warnings=job.warnings or None,
    )


def last_word_of(job: JobResult) -> Result:
    """A follow-up's one result: its last round's, with its job's status and warnings."""
    results = {each.execution_metadata.execution_id: each for each in job.executions}
    writers = [each for each in job.executions if ROLES[each.role].writes]
    result = results.get(job.change or "") or (writers or job.executions[:1])[-1]
    risks = list(dict.fromkeys([*(job.warnings or ()), *(result.risks or ())]))
    status = job.status if result.status == "success" else result.status
    return result.model_copy(update={"status": status, "risks": risks or None})
