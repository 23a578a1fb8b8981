"""Whether a job that has ended is a success, from its writer's result and its judges' verdicts."""

from council_tui.core.changes.ranking import colleagues_of, is_clean
from council_tui.core.domain.results import Outcome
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
    results = results_of(team)
    if results[0].status != "success":
        return results[0].status
    if writer and writer.origin and not writer.change:
        warnings.append("The writer reported success but changed no files.")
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
