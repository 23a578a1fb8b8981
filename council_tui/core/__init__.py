"""The Council library. The names below are its public surface; the modules behind them are not."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from council_tui.core.calibration.calibrating import CalibrationQuote, CalibrationResult
    from council_tui.core.calibration.trials import Grade
    from council_tui.core.council import Council
    from council_tui.core.domain.borrowing import Borrowed
    from council_tui.core.domain.changes import (
        Change,
        LeftOut,
        MergeReply,
        MergeRequest,
        Overlap,
        Rehearsal,
    )
    from council_tui.core.domain.diagnosis import Diagnosis, Finding
    from council_tui.core.domain.diffs import Diff, FileDiff, Hunk
    from council_tui.core.domain.errors import (
        ConfigError,
        CouncilError,
        MergeRefusedError,
        NotFoundError,
        SecretMaterialError,
        WorkspaceError,
    )
    from council_tui.core.domain.events import Event
    from council_tui.core.domain.inspection import Inspection, InstructionFile
    from council_tui.core.domain.interactions import (
        Answer,
        DecisionRequest,
        Interaction,
        ToolRequest,
    )
    from council_tui.core.domain.limits.spending import Today, UsageReport
    from council_tui.core.domain.models import Model, Usage
    from council_tui.core.domain.overview import BaseCheck, WorkspaceReport
    from council_tui.core.domain.panel.debate import Debate, Round, Statement, Voice
    from council_tui.core.domain.panel.polls import Ballot, Poll
    from council_tui.core.domain.panel.requests import (
        DebateRequest,
        Guest,
        Material,
        PanelMember,
        PriorAnswer,
        ReviseRequest,
        Steelman,
    )
    from council_tui.core.domain.requests import (
        Assignment,
        FollowUp,
        JobRequest,
        LineComment,
        VerifyRequest,
    )
    from council_tui.core.domain.results import Evidence, Result
    from council_tui.core.domain.router.records import ClassifierUsage, RouterStatus
    from council_tui.core.domain.routing.assessment import Assessment, AssessmentReply
    from council_tui.core.domain.routing.candidates import RosterEntry
    from council_tui.core.domain.routing.compositions import Composition
    from council_tui.core.domain.routing.escalation import (
        Escalation,
        EscalationRequest,
        PreviousFailure,
    )
    from council_tui.core.domain.routing.standing import Standing
    from council_tui.core.domain.routing.team import Plan
    from council_tui.core.domain.runs import Contender, Job, JobResult, Run
    from council_tui.core.domain.sandboxing import SandboxState
    from council_tui.core.domain.status import (
        AbortReply,
        CleanupReply,
        FeedbackReply,
        Progress,
        Recovery,
        ResetReply,
        RespondReply,
        StatusReport,
        SteerReply,
        VerifyReply,
    )
    from council_tui.core.domain.waiting import Notice, WaitReply, WaitRequest
    from council_tui.core.jobs.dispatch import Handle
    from council_tui.core.panel.progress import PanelProgress
    from council_tui.core.providers.endpoints import Endpoint, ModelChoice
    from council_tui.core.providers.pi.importing import PiProvider
    from council_tui.core.store.feed import Update
    from council_tui.core.workspace.checkout import Checkout

__all__ = [
    "AbortReply",
    "Answer",
    "Assessment",
    "AssessmentReply",
    "Assignment",
    "Ballot",
    "BaseCheck",
    "Borrowed",
    "CalibrationQuote",
    "CalibrationResult",
    "Change",
    "Checkout",
    "ClassifierUsage",
    "CleanupReply",
    "Composition",
    "ConfigError",
    "Contender",
    "Council",
    "CouncilError",
    "Debate",
    "DebateRequest",
    "DecisionRequest",
    "Diagnosis",
    "Diff",
    "Endpoint",
    "Escalation",
    "EscalationRequest",
    "Event",
    "Evidence",
    "FeedbackReply",
    "FileDiff",
    "Finding",
    "FollowUp",
    "Grade",
    "Guest",
    "Handle",
    "Hunk",
    "Inspection",
    "InstructionFile",
    "Interaction",
    "Job",
    "JobRequest",
    "JobResult",
    "LeftOut",
    "LineComment",
    "Material",
    "MergeRefusedError",
    "MergeReply",
    "MergeRequest",
    "Model",
    "ModelChoice",
    "NotFoundError",
    "Notice",
    "Overlap",
    "PanelMember",
    "PanelProgress",
    "PiProvider",
    "Plan",
    "Poll",
    "PreviousFailure",
    "PriorAnswer",
    "Progress",
    "Recovery",
    "Rehearsal",
    "ResetReply",
    "RespondReply",
    "Result",
    "ReviseRequest",
    "RosterEntry",
    "Round",
    "RouterStatus",
    "Run",
    "SandboxState",
    "SecretMaterialError",
    "Standing",
    "Statement",
    "StatusReport",
    "Steelman",
    "SteerReply",
    "Today",
    "ToolRequest",
    "Update",
    "Usage",
    "UsageReport",
    "VerifyReply",
    "VerifyRequest",
    "Voice",
    "WaitReply",
    "WaitRequest",
    "WorkspaceError",
    "WorkspaceReport",
]

# Each is loaded on first use, so that the app can draw before the engine has been read.
_HOMES = {
    "calibration.calibrating": "CalibrationQuote CalibrationResult",
    "calibration.trials": "Grade",
    "council": "Council",
    "domain.borrowing": "Borrowed",
    "domain.changes": "Change LeftOut MergeReply MergeRequest Overlap Rehearsal",
    "domain.diagnosis": "Diagnosis Finding",
    "domain.diffs": "Diff FileDiff Hunk",
    "domain.errors": "ConfigError CouncilError MergeRefusedError NotFoundError "
    "SecretMaterialError WorkspaceError",
    "domain.events": "Event",
    "domain.inspection": "Inspection InstructionFile",
    "domain.interactions": "Answer DecisionRequest Interaction ToolRequest",
    "domain.limits.spending": "Today UsageReport",
    "domain.models": "Model Usage",
    "domain.overview": "BaseCheck WorkspaceReport",
    "domain.requests": "Assignment FollowUp JobRequest LineComment VerifyRequest",
    "domain.results": "Evidence Result",
    "domain.routing.assessment": "Assessment AssessmentReply",
    "domain.routing.candidates": "RosterEntry",
    "domain.routing.compositions": "Composition",
    "domain.routing.escalation": "Escalation EscalationRequest PreviousFailure",
    "domain.routing.standing": "Standing",
    "domain.routing.team": "Plan",
    "domain.runs": "Contender Job JobResult Run",
    "domain.status": "AbortReply CleanupReply FeedbackReply Progress Recovery ResetReply "
    "RespondReply StatusReport SteerReply VerifyReply",
    "jobs.dispatch": "Handle",
    "providers.endpoints": "Endpoint ModelChoice",
    "providers.pi.importing": "PiProvider",
    "domain.router.records": "ClassifierUsage RouterStatus",
    "domain.waiting": "Notice WaitReply WaitRequest",
    "store.feed": "Update",
    "domain.panel.debate": "Debate Round Statement Voice",
    "domain.panel.polls": "Ballot Poll",
    "domain.panel.requests": "DebateRequest Guest Material PanelMember "
    "PriorAnswer ReviseRequest Steelman",
    "panel.progress": "PanelProgress",
    "domain.sandboxing": "SandboxState",
    "workspace.checkout": "Checkout",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names.split():
                globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
