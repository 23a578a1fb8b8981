"""What a calibration on past fixes is asked for, who takes part, and what it should cost."""

import math
from collections.abc import Sequence

from pydantic import Field

from council_tui.core.calibration.history_report import HistoryGrade
from council_tui.core.domain.config import Dollars
from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.record import Record, Request
from council_tui.core.domain.requests import Words
from council_tui.core.domain.roles import RoleId
from council_tui.core.domain.token_cost import total_cost
from council_tui.core.staffing.appraisal import appraise
from council_tui.core.staffing.candidates import Candidate
from council_tui.core.staffing.scoring import BY_NAME_ONLY, rank
from council_tui.core.staffing.snapshot import StaffingSnapshot

WRITER: RoleId = "implementation-worker"
_HEADROOM = 2


class HistoryRequest(Request):
    commits: int = Field(ge=1, le=100)
    # By default, every model that could write.
    models: list[str] = Field(default_factory=list, max_length=500)
    check: Words | None = None
    budget_usd: Dollars | None = None


class HistoryQuote(Record):
    commits: int
    check: str
    models: list[str]
    # Model key to the reason that it takes no part.
    left_out: dict[str, str]
    # Those still to make, and those that an earlier run made.
    attempts: int
    done: int
    # Absent if a price is unknown. The limit is also absent if nothing is charged.
    expected_usd: float | None = None
    limit_usd: float | None = None


def entrants(
    snapshot: StaffingSnapshot, request: HistoryRequest
) -> tuple[list[Candidate], dict[str, str]]:
    """Those that take part, and why each other does not. A named one has to."""
    found: dict[str, Candidate] = {}
    pins: Sequence[str | None] = request.models
    for pin in pins or [None]:
        criteria = snapshot.criteria(WRITER, pin=pin, budget_usd=request.budget_usd)
        ranking = rank(snapshot.candidates, criteria)
        if not (able := [*ranking.in_order(), *ranking.in_order(queued=True)]):
            raise CouncilError(ranking.why_empty())
        found |= {each.candidate.key: each.candidate for each in able}
    others = {} if request.models else ranking.excluded
    left_out = {key: why for key, why in others.items() if key not in found and why != BY_NAME_ONLY}
    return [found[key] for key in sorted(found)], left_out


def quote_for(
    snapshot: StaffingSnapshot,
    request: HistoryRequest,
    check: str,
    commits: Sequence[str],
    grades: Sequence[HistoryGrade],
) -> HistoryQuote:
    """`commits` are those that it would use, if all of them turn out to be fixes."""
    models, left_out = entrants(snapshot, request)
    graded = {(grade.commit, grade.model) for grade in grades}
    due = [model for commit in commits for model in models if (commit, model.key) not in graded]
    quote = HistoryQuote(
        commits=len(commits),
        check=check,
        models=[each.key for each in models],
        left_out=left_out,
        attempts=len(due),
        done=len(commits) * len(models) - len(due),
        limit_usd=request.budget_usd,
    )
    quote.expected_usd = expected = total_cost((appraise(model, None).usd for model in due), 6)
    if expected and not request.budget_usd:
        # Each request is reserved at its worst, which must not be what stops it.
        reserved = sum(model.worst_case(50_000) for model in models)
        quote.limit_usd = math.ceil((_HEADROOM * expected + reserved) * 100) / 100
    return quote
