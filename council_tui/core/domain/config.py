"""The shape of `council-config.json`. Every key is optional."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from council_tui.core.domain.models import BillingType
from council_tui.core.domain.record import HandEdited, spelling_in
from council_tui.core.domain.roles import DIMENSIONS, Dimension, Factor, RoleId

ContentLevel = Literal["none", "assistant", "assistant+tool-tail", "transcript", "transcript+args"]


def fold_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


AnyCase = BeforeValidator(fold_case)
RoleName = Annotated[RoleId, AnyCase]
ReasoningLevel = Annotated[str | None, AnyCase]
_FactorName = Annotated[Factor, BeforeValidator(lambda name: spelling_in(get_args(Factor), name))]
_Rating = Annotated[float | None, Field(ge=0, le=10)]
_COST_CLASSES = {"very-low": 0.1, "low": 0.5, "normal": 1.0, "high": 3.0, "scarce": 5.0}


class BillingEntry(HandEdited):
    billing_type: Annotated[BillingType, AnyCase]
    cost_multiplier: float | None = Field(default=None, ge=0.01, le=100)
    marginal_cost_class: (
        Annotated[Literal["very-low", "low", "normal", "high", "scarce"], AnyCase] | None
    ) = None
    disabled: bool = False

    @property
    def multiplier(self) -> float:
        return self.cost_multiplier or _COST_CLASSES[self.marginal_cost_class or "normal"]


class BillingSection(HandEdited):
    providers: dict[str, BillingEntry] = Field(default_factory=dict)


class ModelProfile(HandEdited):
    reasoning: _Rating = None
    planning: _Rating = None
    architecture: _Rating = None
    coding: _Rating = None
    debugging: _Rating = None
    review: _Rating = None
    long_context: _Rating = None
    tool_reliability: _Rating = None
    bash_reliability: _Rating = None
    autonomous_execution: _Rating = None
    speed: _Rating = None
    disabled: bool = False
    billing_profile: str | None = None
    preferred_reasoning_by_role: dict[RoleName, ReasoningLevel] = Field(default_factory=dict)
    incompatible_roles: list[RoleName] = Field(default_factory=list)

    def ratings(self) -> Mapping[Dimension, float | None]:
        """The dimensions that the file names. None is an explicit reset."""
        given = self.model_dump(by_alias=True, exclude_unset=True)
        return {name: given[name] for name in DIMENSIONS if name in given}


class ProfilesSection(HandEdited):
    models: dict[str, ModelProfile] = Field(default_factory=dict)


class Diversity(HandEdited):
    repeated_model_penalty: float = Field(default=0.35, ge=0, le=5)
    reviewer_same_provider_penalty: float = Field(default=0.25, ge=0, le=5)
    reviewer_same_family_penalty: float = Field(default=0.5, ge=0, le=5)


class TaskClassification(HandEdited):
    tiny_max_words: int = Field(default=8, ge=1, le=50)
    tiny_max_cjk_chars: int = Field(default=18, ge=1, le=100)
    complex_min_words: int = Field(default=35, ge=10, le=500)
    complex_min_cjk_chars: int = Field(default=60, ge=20, le=1000)
    complex_signal_threshold: int = Field(default=2, ge=1, le=10)


class Routing(HandEdited):
    max_experts: int = Field(default=4, ge=1, le=8)
    minimum_worker_tool_reliability: float = Field(default=4, ge=0, le=10)
    api_price_weight: float = Field(default=0.35, ge=0, le=1)
    role_weights: dict[RoleName, dict[_FactorName, Annotated[float, Field(ge=0, le=1e9)]]] = Field(
        default_factory=dict
    )
    diversity: Diversity = Field(default_factory=Diversity)
    task_classification: TaskClassification = Field(default_factory=TaskClassification)


class Observability(HandEdited):
    # A misspelt key here would silently change what is written to disk.
    model_config = ConfigDict(extra="forbid")

    expert_window: Annotated[Literal["off", "events", "interactive"], AnyCase] = "off"
    stream_to_host: bool = True
    redact_tool_args: bool = True
    auto_open_window: bool = False
    record_reasoning: bool = False
    content_stream: Annotated[ContentLevel, AnyCase] = "none"
    content_by_role: dict[RoleName, Annotated[ContentLevel, AnyCase]] = Field(default_factory=dict)
    content_window_lines: int = Field(default=10, ge=1, le=50)
    content_window_chars: int = Field(default=120, ge=20, le=400)
    content_event_bytes: int = Field(default=65_536, ge=1024, le=1_048_576)
    content_file_bytes: int = Field(default=10_485_760, ge=65_536, le=100_000_000)
    content_total_bytes: int = Field(default=209_715_200, ge=65_536, le=2_000_000_000)

    @model_validator(mode="after")
    def _content_needs_a_stream(self) -> Self:
        levels = {self.content_stream, *self.content_by_role.values()}
        if not self.recording and (self.auto_open_window or levels != {"none"}):
            raise ValueError(
                'contentStream, contentByRole and autoOpenWindow need expertWindow "interactive"'
            )
        return self

    @property
    def recording(self) -> bool:
        return self.expert_window == "interactive"

    @property
    def chosen(self) -> bool:
        """Whether the operator has said yes or no to recording."""
        return "expert_window" in self.model_fields_set

    def level_for(self, role: RoleId) -> ContentLevel:
        return self.content_by_role.get(role, self.content_stream)


class Provisioning(HandEdited):
    timeout_ms: int = Field(default=600_000, ge=30_000, le=1_800_000)
    verify_command: list[Annotated[str, Field(min_length=1, max_length=500)]] | None = Field(
        default=None, min_length=1, max_length=12
    )


class Security(HandEdited):
    workspace_strategy: Annotated[
        Literal["auto", "git-worktree", "bounded-in-place", "read-only"], AnyCase
    ] = "auto"
    tool_grants: dict[RoleName, Annotated[list[Annotated[str, AnyCase]], Field(max_length=20)]] = (
        Field(default_factory=dict)
    )
    observability: Observability = Field(default_factory=Observability)
    workspace_provisioning: Provisioning = Field(default_factory=Provisioning)


class Config(HandEdited):
    billing: BillingSection = Field(default_factory=BillingSection)
    profiles: ProfilesSection = Field(default_factory=ProfilesSection)
    routing: Routing = Field(default_factory=Routing)
    security: Security = Field(default_factory=Security)
