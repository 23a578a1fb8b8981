"""The facts of `council workspace`, as findings."""

import shlex

from council_tui.core.api.workspace_report import BaseCheck, WorkspaceReport, outcome_of
from council_tui.core.doctor.diagnosis import Findings, sentence
from council_tui.core.domain.text import listing
from council_tui.core.workspace.borrowing_rules import KIND_NAMES

_RUN = "`council workspace --run-check`"
_MOST_NAMED = 12


def examine_workspace(findings: Findings, report: WorkspaceReport) -> None:
    """The sandbox has an area of its own."""
    _check(findings, report.check)
    for kind, name in KIND_NAMES.items():
        if paths := [each.path for each in report.borrowed if each.on and each.kind == kind]:
            findings.ok("borrowed", f"{name}: {listing(paths, _MOST_NAMED)}")
    if off := [each.path for each in report.borrowed if not each.on]:
        findings.ok("switched off", listing(off, _MOST_NAMED))
    if not (report.borrowed or report.warnings):
        findings.ok("borrowed", "Nothing")
    whole = [each.path for each in report.instructions if not each.problem]
    if whole or not report.instructions:
        findings.ok("instructions", listing(whole, _MOST_NAMED) if whole else "None")
    for each in report.instructions:
        if each.problem:
            fix = "Correct that, if experts should read all of it."
            findings.note("advice", each.path, sentence(each.problem), fix)
    for warning in report.warnings:
        findings.note("advice", "workspace", warning, "Correct that, and see `council workspace`.")


def _check(findings: Findings, check: BaseCheck) -> None:
    if check.command is None:
        fix = "Give your test command to `council workspace --check`."
        findings.note("skipped", "check", "None is set, so changes go unchecked.", fix)
        return
    if check.is_agreed:
        findings.ok("check", check.command)
    else:
        fix = f"Confirm it: council workspace --check {shlex.quote(check.command)}"
        findings.note("skipped", "check", f"Proposed, and not confirmed: {check.command}", fix)
    if check.problem:
        findings.note("skipped", "base", check.problem, f"Correct that, then run {_RUN}.")
    elif (result := check.result) is None:
        findings.note("skipped", "base", "The check has no result on this commit.", f"Run {_RUN}.")
    elif result.cannot_run:
        findings.note(
            "broken", "base", f"{result.summary}{check.reminder}", f"After that, run {_RUN}."
        )
    elif result.status == "passed":
        findings.ok("base", f"When last run, {outcome_of(result)}")
    else:
        fix = f"Unless that is what a job is to fix, correct it. {_RUN} shows the output."
        findings.note(
            "advice", "base", f"When last run, {outcome_of(result)}.{check.reminder}", fix
        )
