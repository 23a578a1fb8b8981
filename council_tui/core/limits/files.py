"""The files that limit every request, which all workspaces share."""

from council_tui.core.limits.assessment_file import Assessments
from council_tui.core.limits.conditions import Conditions
from council_tui.core.limits.estimate_log import EstimateLog
from council_tui.core.limits.route_policy_file import PolicyFile
from council_tui.core.limits.spending_log import SpendingLog
from council_tui.core.limits.token_ledger_file import LedgerFile
from council_tui.core.store.store import Store


class LimitFiles:
    def __init__(self, store: Store, session_key: str) -> None:
        paths, self.session_key = store.paths, session_key
        self.config, self.slots = store.config, store.slots
        self.policy = PolicyFile(paths.policy, paths.data)
        self.assessment = Assessments(paths.assessment)
        self.ledger = LedgerFile(paths.ledger)
        self.spending = SpendingLog(paths.data / "spending", store.slots)
        self.estimates = EstimateLog(paths.data / "estimates.jsonl")

    def conditions(self, *, counting_slots: bool = False) -> Conditions:
        """It blocks. Slots are counted only for staffing, since that probes every lock."""
        return Conditions(
            self.config.load(),
            self.assessment.load(),
            self.policy.load(),
            self.session_key,
            self.ledger.load(),
            self.slots.counts() if counting_slots else Conditions.in_flight,
            obstacle=self.policy.obstacle() or self.config.obstacle(),
        )
