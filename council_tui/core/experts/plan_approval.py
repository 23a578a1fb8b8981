"""Asking the user before a writer starts: about a plan, or about a planner that says stop."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from council_tui.core.domain.failures import FAILURE_PREFIX
from council_tui.core.domain.interactions import APPROVE, CANCEL, DecisionRequest, Option, wording
from council_tui.core.domain.reports import STOPPED, Report
from council_tui.core.domain.runs import Run
from council_tui.core.experts.questions import Asker

_STOP, _GO_ON = "Stop here", "Go on anyway"
_AGAIN = "Give the whole plan again with finish, or stop if it still cannot be done."


async def settle_plan(
    run: Run,
    report: Report,
    asker: Asker,
    go_on: Callable[[str], Awaitable[Report]],
    *,
    needs_approval: bool,
) -> Report:
    """Sets `run.go_ahead`. `go_on` continues the planner's conversation with a message."""
    while question := _question_on(report, needs_approval=needs_approval):
        run.go_ahead, run.plan = False, question.context if question.is_plan else None
        answer = await asker.ask_for_council(question)
        if answer and (words := (answer.other_text or "").strip()):
            run.plan = None
            report = await go_on(f"The user says:\n{words}\n\n{_AGAIN}")
            continue
        choice = wording(question, answer)
        run.go_ahead = choice in (APPROVE, _GO_ON)
        if answer and answer.plan:
            run.plan = answer.plan.strip()
        if choice == CANCEL:
            summary = f"The plan was cancelled.\n\n{report.summary}"
            return replace(report, status="aborted", summary=summary, failure_type="aborted")
        return report
    if run.go_ahead is False and not needs_approval:
        # It had said stop, and has changed its mind, unless its model has failed since.
        run.go_ahead = report.status != "failed"
    return report


def plan_in(report: Report) -> str:
    steps = "\n".join(f"- {each}" for each in (*report.findings, *report.more_findings))
    risks = "\n".join(f"- {each}" for each in report.risks)
    return "\n\n".join(filter(None, [report.summary, steps, risks and f"Risks:\n{risks}"]))


def _question_on(report: Report, *, needs_approval: bool) -> DecisionRequest | None:
    if report.summary.startswith(FAILURE_PREFIX):
        return None
    if report.stopped_by_expert or report.status == "failed":
        reason = plan_in(report).removeprefix(STOPPED).strip()
        advice = report.recommended_next_action
        return DecisionRequest(
            question="The planner says that this should not go ahead. What now?",
            context=f"{reason}\n\nIt advises: {advice}" if advice else reason,
            options=[
                Option(label=_STOP, description="No writer starts."),
                Option(label=_GO_ON, description="The writer starts, and is told its reasons."),
            ],
            needs_the_user=needs_approval or None,
        )
    if not needs_approval:
        return None
    return DecisionRequest(
        question="Shall the writer follow this plan?",
        context=plan_in(report),
        options=[
            Option(label=APPROVE, description="The writer starts."),
            Option(label=CANCEL, description="The job ends, and nothing is changed."),
        ],
        is_plan=True,
    )
