"""What a host is told. It pays for every word, so the usual forms are compact."""

from datetime import datetime
from itertools import groupby
from typing import Literal

from council_tui.core.domain.config import BillingEntry, CostPolicy
from council_tui.core.domain.record import Record
from council_tui.core.domain.results import Result
from council_tui.core.domain.roles import RoleId, TaskClass
from council_tui.core.domain.token_cost import BillingType
from council_tui.core.jobs import inspect_reply
from council_tui.core.jobs.inspect_reply import BillingOrigin, Inspection
from council_tui.core.limits.assessment import AssessmentStatus
from council_tui.core.limits.routes import BillingSource
from council_tui.core.limits.token_ledger import ProviderLimits
from council_tui.core.staffing.compositions import CompositionSummary
from council_tui.core.staffing.plan import Plan


class _Compact(Record):
    detail: Literal["compact"] = "compact"
    full_detail_hint: str = 'Pass detail: "full" for the rest.'


class Counts(Record):
    model_count: int
    provider_count: int
    enabled_skill_count: int
    role_count: int


class ProviderView(Record):
    provider: str
    model_count: int
    reasoning_model_count: int
    billing_type: BillingType
    billing_source: BillingSource
    billing_reason: str


class RoleAccess(Record):
    role: RoleId
    read_only: bool


class CurrentAssessment(Record):
    status: Literal["current"] = "current"
    as_of: datetime | None
    refresh_after: datetime | None
    model_count: int
    billing_provider_count: int
    sources: list[str]
    summary: str | None = None


class CompactInspection(_Compact):
    summary: Counts
    providers: list[ProviderView]
    roles: list[RoleAccess]
    skills: list[str]
    model_assessment: CurrentAssessment | AssessmentStatus
    route_policy: inspect_reply.PolicyView
    compositions: inspect_reply.CompositionsView
    operator_config: inspect_reply.OperatorConfig
    provider_limits: list[ProviderLimits]
    runtime_capabilities: inspect_reply.Capabilities
    warnings: list[str]


class CompactSeat(Record):
    role: RoleId
    model: str
    reason: list[str]
    read_only: bool
    reasoning_level: str | None = None


class CompactPlan(_Compact):
    id: str
    task_class: TaskClass
    cost_policy: CostPolicy | None = None
    composition: str | None = None
    composition_menu: list[CompositionSummary] | None = None
    experts: list[CompactSeat]
    warnings: list[str]


class AssessmentRequired(AssessmentStatus):
    status: Literal["model-assessment-required"]  # type: ignore[assignment]
    assessment_status: Literal["current", "required"]
    provider_billing: dict[str, BillingEntry]
    billing_sources: dict[str, BillingOrigin]
    warning: str | None


class Started(Record):
    execution_id: str
    role: RoleId | None = None
    task_description: str | None = None
    status: Literal["running"] = "running"


class Delegated(Record):
    execution_id: str | None = None
    status: Literal["running"] = "running"
    executions: list[Started] | None = None
    reminders: list[str] | None = None


class ChangeAdvice(Record):
    status: Literal["ready", "merged", "discarded", "superseded"]
    see: str
    merge: str | None = None
    message: str


class ResultReply(Record):
    execution_id: str
    status: Literal["completed", "running", "not-found"]
    result: Result | None = None
    change: ChangeAdvice | None = None


def compact_plan(plan: Plan) -> CompactPlan:
    compact = CompactPlan.model_validate(plan.model_dump())
    for seat in compact.experts:
        del seat.reason[2:]
    return compact


def compact_inspection(full: Inspection) -> CompactInspection:
    providers = []
    by_provider = sorted(full.models, key=lambda model: model.provider)
    for name, group in groupby(by_provider, lambda model: model.provider):
        models = list(group)
        origin = full.billing_sources[models[0].key]
        providers.append(
            ProviderView(
                provider=name,
                model_count=len(models),
                reasoning_model_count=sum(bool(model.reasoning) for model in models),
                billing_type=full.billing[models[0].key].billing_type,
                billing_source=origin.source,
                billing_reason=origin.reason,
            )
        )
    skills = [skill.name for skill in full.skills if skill.enabled]
    counts = Counts(
        model_count=len(full.models),
        provider_count=len(providers),
        enabled_skill_count=len(skills),
        role_count=len(full.roles),
    )
    roles = [RoleAccess(role=each.role, read_only=each.read_only) for each in full.roles]
    own = {"summary": counts, "providers": providers, "roles": roles, "skills": skills}
    return CompactInspection.model_validate(
        dict(full) | own | {"model_assessment": _assessment_in(full)}
    )


def _assessment_in(full: Inspection) -> CurrentAssessment | AssessmentStatus:
    saved, status = full.model_assessment, full.model_assessment_status
    if saved is None or status.status != "current":
        return status
    return CurrentAssessment(
        as_of=saved.as_of,
        refresh_after=status.refresh_after,
        model_count=len(saved.models),
        billing_provider_count=len(saved.billing),
        sources=saved.sources,
        summary=saved.summary,
    )
