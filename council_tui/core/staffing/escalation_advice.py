"""Advice on what to try after a failure. Nothing acts on it unasked."""

from typing import Literal

from pydantic import Field

from council_tui.core.domain.config import Retry, RoleName
from council_tui.core.domain.failures import FailureType
from council_tui.core.domain.record import Record, Request
from council_tui.core.domain.requests import Words
from council_tui.core.staffing.scoring import Ranking


class PreviousFailure(Request):
    model: str = Field(min_length=1, max_length=500)
    type: FailureType
    summary: str = Field(max_length=2000)


class EscalationRequest(Request):
    role: RoleName
    task: Words
    current_model: str = Field(min_length=1, max_length=500)
    previous_failures: list[PreviousFailure] = Field(min_length=1, max_length=8)


class Escalation(Record):
    action: Literal["retry", "escalate", "stop"]
    model: str | None = None
    reason: str
    corrected_instruction: str | None = None


def advise(request: EscalationRequest, ranking: Ranking, retry: Retry) -> Escalation:
    current, failures = request.current_model, request.previous_failures
    last, own = failures[-1], sum(failure.model == current for failure in failures)
    is_correctable = last.type in ("tool_call_error", "test_failure")
    if is_correctable and own <= retry.corrected_retries_per_model:
        return Escalation(
            action="retry",
            model=current,
            reason=f"A {last.type} can often be put right by the same model, once it is told.",
            corrected_instruction=f"The last attempt failed. Deal with this first: {last.summary}",
        )
    tried = {current, *(failure.model for failure in failures)}
    for scored in ranking.eligible:
        if (key := scored.candidate.key) not in tried:
            reason = f"{key} is the best eligible model that has not been tried."
            return Escalation(action="escalate", model=key, reason=reason)
    return Escalation(action="stop", reason="No eligible model is left untried.")
