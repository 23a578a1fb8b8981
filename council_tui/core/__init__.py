"""The Council library. The names below are its public surface; the modules behind them are not."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from council_tui.core.agents.builtin.instruction_files import InstructionFile
    from council_tui.core.api.workspace_report import BaseCheck, WorkspaceReport
    from council_tui.core.calibration.calibrator import CalibrationQuote, CalibrationResult
    from council_tui.core.calibration.trials import Grade
    from council_tui.core.council import Council
    from council_tui.core.doctor.diagnosis import Diagnosis, Finding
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
        SecretMaterialError,
        WorkspaceError,
    )
    from council_tui.core.domain.events import Event
    from council_tui.core.domain.interactions import (
        Answer,
        DecisionRequest,
        Interaction,
        ToolRequest,
    )
    from council_tui.core.domain.models import Model, Usage
    from council_tui.core.domain.requests import (
        Assignment,
        FollowUp,
        JobRequest,
        LineComment,
        VerifyRequest,
    )
    from council_tui.core.domain.results import Evidence, Result
    from council_tui.core.domain.runs import Contender, Job, JobResult, Run
    from council_tui.core.domain.sandbox import SandboxState
    from council_tui.core.domain.standing import Standing
    from council_tui.core.jobs.dispatch import Handle
    from council_tui.core.jobs.inspection import Inspection
    from council_tui.core.jobs.status import (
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
    from council_tui.core.jobs.wait_rules import Notice, WaitReply, WaitRequest
    from council_tui.core.limits.assessment import Assessment, AssessmentReply
    from council_tui.core.limits.spending import Today, UsageReport
    from council_tui.core.panel.ballots import Ballot, Poll
    from council_tui.core.panel.debate import Debate, Round, Statement, Voice
    from council_tui.core.panel.progress import PanelProgress
    from council_tui.core.panel.requests import (
        DebateRequest,
        Guest,
        Material,
        PanelMember,
        PriorAnswer,
        ReviseRequest,
        Steelman,
    )
    from council_tui.core.providers.pi.offers import PiProvider
    from council_tui.core.providers.roster.endpoints import Endpoint, ModelChoice
    from council_tui.core.router.records import ClassifierUsage, RouterStatus
    from council_tui.core.staffing.candidates import RosterEntry
    from council_tui.core.staffing.compositions import Composition
    from council_tui.core.staffing.escalation import Escalation, EscalationRequest, PreviousFailure
    from council_tui.core.staffing.team import Plan
    from council_tui.core.store.feed import Update
    from council_tui.core.workspace.borrowing_rules import Borrowed
    from council_tui.core.workspace.git.checkout import Checkout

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
    "api.workspace_report": "BaseCheck WorkspaceReport",
    "calibration.calibrator": "CalibrationQuote CalibrationResult",
    "calibration.trials": "Grade",
    "council": "Council",
    "doctor.diagnosis": "Diagnosis Finding",
    "domain.changes": "Change LeftOut MergeReply MergeRequest Overlap Rehearsal",
    "domain.diffs": "Diff FileDiff Hunk",
    "domain.errors": "ConfigError CouncilError MergeRefusedError NotFoundError "
    "SecretMaterialError WorkspaceError",
    "domain.events": "Event",
    "domain.interactions": "Answer DecisionRequest Interaction ToolRequest",
    "domain.models": "Model Usage",
    "domain.requests": "Assignment FollowUp JobRequest LineComment VerifyRequest",
    "domain.results": "Evidence Result",
    "domain.runs": "Contender Job JobResult Run",
    "domain.sandbox": "SandboxState",
    "domain.standing": "Standing",
    "jobs.dispatch": "Handle",
    "jobs.inspection": "Inspection InstructionFile",
    "jobs.status": "AbortReply CleanupReply FeedbackReply Progress Recovery ResetReply "
    "RespondReply StatusReport SteerReply VerifyReply",
    "jobs.wait_rules": "Notice WaitReply WaitRequest",
    "limits.assessment": "Assessment AssessmentReply",
    "limits.spending": "Today UsageReport",
    "panel.ballots": "Ballot Poll",
    "panel.debate": "Debate Round Statement Voice",
    "panel.progress": "PanelProgress",
    "panel.requests": "DebateRequest Guest Material PanelMember PriorAnswer ReviseRequest Steelman",
    "providers.pi.offers": "PiProvider",
    "providers.roster.endpoints": "Endpoint ModelChoice",
    "router.records": "ClassifierUsage RouterStatus",
    "staffing.candidates": "RosterEntry",
    "staffing.compositions": "Composition",
    "staffing.escalation": "Escalation EscalationRequest PreviousFailure",
    "staffing.team": "Plan",
    "store.feed": "Update",
    "workspace.borrowing_rules": "Borrowed",
    "workspace.git.checkout": "Checkout",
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
