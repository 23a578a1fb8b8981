"""What a command's ending says of the check."""

from council_tui.core.checks.cannot_run import obstacle_in
from council_tui.core.checks.counts import counts_in
from council_tui.core.domain.results import Evidence
from council_tui.core.domain.sandbox_grants import advice_on_check, withheld_things
from council_tui.core.domain.text import clean
from council_tui.core.workspace.commands.launcher import Finished


def evidence_of(command: str, ended: Finished, *, sandboxed: bool, online: bool) -> Evidence:
    passed = ended.exit_code == 0
    how = ended.stopped or ("passed" if passed else f"exited with {ended.exit_code}")
    denied = sandboxed and not passed and advice_on_check(ended.output, online=online)
    evidence = Evidence(
        status="passed" if passed else "failed",
        command=command,
        summary=f"The check {how}. {denied or ''}".strip(),
        exit_code=ended.exit_code,
        output_tail=clean(ended.output).rstrip()[-1500:] or None,
        duration_ms=ended.duration_ms,
    )
    if counts := counts_in(ended.output):
        evidence.tests_run = counts.total
        evidence.failed_count, evidence.error_count = counts.failed, counts.errors
        evidence.skipped_count = counts.skipped
    if ended.start_failure:
        obstacle: str | None = f"{ended.start_failure.rstrip('.')}. Correct the check's command."
    else:
        obstacle = obstacle_in(
            command, ended.exit_code, ended.output, sandboxed=sandboxed, online=online
        )
    if obstacle:
        evidence.status, evidence.cannot_run = "not-run", "start"
        evidence.summary = f"The tests cannot run here. {obstacle}"
    return evidence


def note_what_it_wants(evidence: Evidence, wants: list[str]) -> None:
    if not wants:
        return
    said = f"The sandbox withholds {withheld_things(wants)}, which it may need."
    evidence.wants = wants
    has_passes = (evidence.tests_run or 0) > (evidence.failed_count or 0) + (
        evidence.error_count or 0
    )
    if has_passes or evidence.failed_count:
        evidence.summary = f"{evidence.summary} {said}"
    else:
        evidence.status, evidence.cannot_run = "not-run", "start"
        evidence.summary = f"The tests cannot run here. {said}"
