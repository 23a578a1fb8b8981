"""How much a judge or a tester may use. Judging that costs much would eat what a ladder saves."""

from typing import NamedTuple

from council_tui.core.domain.roles import TESTER_SHARE
from council_tui.core.domain.runs import Run
from council_tui.core.limits.shared_budget import SharedBudget

JUDGE_TURNS, TESTER_TURNS = 8, 10


class Allowance(NamedTuple):
    turns: int
    usd: float | None = None

    def is_reached_by(self, run: Run) -> bool:
        """Whether its next turn is to be the last."""
        return run.message_count >= self.turns - 1 or (run.charge or 0) > (self.usd or float("inf"))


def allowance_of(run: Run, budget: SharedBudget) -> Allowance | None:
    if run.is_blind:
        limit = budget.limit or (budget.job_limit.limit if budget.job_limit else None)
        return Allowance(TESTER_TURNS, limit and limit * TESTER_SHARE)
    return Allowance(JUDGE_TURNS) if run.judged and run.acting_as.judges else None
