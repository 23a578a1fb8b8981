"""The reply of `inspect`: everything that decides what Council would do."""

from council_tui.core.domain.config import BillingEntry, Guardrails, Isolation, Observability
from council_tui.core.domain.models import Model
from council_tui.core.domain.record import Record
from council_tui.core.domain.roles import Factor, RoleId
from council_tui.core.domain.sandbox_grants import SandboxState
from council_tui.core.limits.assessment import AssessmentFile, AssessmentStatus
from council_tui.core.limits.route_policy import EffectivePolicy, PolicyEntry
from council_tui.core.limits.routes import BillingSource
from council_tui.core.limits.token_ledger import ProviderLimits
from council_tui.core.limits.usage_report import Today
from council_tui.core.staffing.compositions import CompositionSummary
from council_tui.core.store.skills import Skill


class RoleView(Record):
    role: RoleId
    description: str
    read_only: bool
    tools: list[str]
    skills: list[str]
    weights: dict[Factor, float]


class BillingOrigin(Record):
    source: BillingSource
    reason: str


class PolicyView(Record):
    session_key: str
    effective: EffectivePolicy
    system: PolicyEntry | None = None
    session: PolicyEntry | None = None
    source_path: str


class CompositionsView(Record):
    compositions_path: str
    compositions: list[CompositionSummary]
    session_binding: str | None = None


class OperatorConfig(Record):
    path: str
    provisioning_mode: str
    observability: Observability
    guardrails: Guardrails


class ProvisioningView(Record):
    mode: str


class EventStreamView(Record):
    enabled: bool
    dir: str
    redact_tool_args: bool


class Capabilities(Record):
    host_type: str
    model_discovery: bool = True
    hard_tool_restriction: bool = True
    skill_override: bool = True
    subagent_backend: bool = True
    realtime_interaction: bool = True
    dynamic_tool_permissions: bool = True
    mutation: bool
    workspace_isolation: Isolation
    sandbox: SandboxState | None = None
    source_workspace_dirty: bool | None = None
    workspace_provisioning: ProvisioningView
    event_stream: EventStreamView
    limitations: list[str]


class Inspection(Record):
    models: list[Model]
    skills: list[Skill]
    roles: list[RoleView]
    # Both by model key.
    billing: dict[str, BillingEntry]
    billing_sources: dict[str, BillingOrigin]
    model_assessment: AssessmentFile | None = None
    model_assessment_status: AssessmentStatus
    route_policy: PolicyView
    compositions: CompositionsView
    operator_config: OperatorConfig
    provider_limits: list[ProviderLimits]
    today: Today
    runtime_capabilities: Capabilities
    warnings: list[str]
