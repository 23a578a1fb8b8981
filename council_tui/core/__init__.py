"""The Council library. The names below are its public surface; the modules behind them are not."""

from council_tui.core.council import Council
from council_tui.core.domain.changes import (
    Change,
    LeftOut,
    MergeReply,
    MergeRequest,
    Overlap,
    Rehearsal,
)
from council_tui.core.domain.diffs import Diff, FileDiff, Hunk
from council_tui.core.domain.errors import (
    ConfigError,
    CouncilError,
    MergeRefusedError,
    NotFoundError,
    WorkspaceError,
)
from council_tui.core.domain.events import Event
from council_tui.core.domain.interactions import Answer, DecisionRequest, Interaction, ToolRequest
from council_tui.core.domain.models import Model, RosterEntry, Usage
from council_tui.core.domain.requests import Assignment, FollowUp, JobRequest, LineComment
from council_tui.core.domain.results import Evidence, Result
from council_tui.core.domain.routing.compositions import Composition
from council_tui.core.domain.routing.team import Plan
from council_tui.core.domain.runs import Job, JobResult, Run
from council_tui.core.domain.status import AbortReply, RespondReply, StatusReport, SteerReply
from council_tui.core.jobs.dispatch import Handle
from council_tui.core.setup import Endpoint, ModelChoice
from council_tui.core.store.feed import Update
from council_tui.core.workspace.checkout import Checkout

__all__ = [
    "AbortReply",
    "Answer",
    "Assignment",
    "Change",
    "Checkout",
    "Composition",
    "ConfigError",
    "Council",
    "CouncilError",
    "DecisionRequest",
    "Diff",
    "Endpoint",
    "Event",
    "Evidence",
    "FileDiff",
    "FollowUp",
    "Handle",
    "Hunk",
    "Interaction",
    "Job",
    "JobRequest",
    "JobResult",
    "LeftOut",
    "LineComment",
    "MergeRefusedError",
    "MergeReply",
    "MergeRequest",
    "Model",
    "ModelChoice",
    "NotFoundError",
    "Overlap",
    "Plan",
    "Rehearsal",
    "RespondReply",
    "Result",
    "RosterEntry",
    "Run",
    "StatusReport",
    "SteerReply",
    "ToolRequest",
    "Update",
    "Usage",
    "WorkspaceError",
]
