"""The thirteen tools through which a host delegates to experts."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, WithJsonSchema, model_validator

from council_tui.core.domain.config import AnyCase, Argv, CostPolicy, Milliseconds, RoleName
from council_tui.core.domain.interactions import Answer, InteractionKind, Scope
from council_tui.core.domain.record import Id, Record, Request
from council_tui.core.domain.requests import Assignment, JobRequest, VerifyRequest, Words, said
from council_tui.core.domain.roles import DIMENSIONS
from council_tui.core.jobs.replies import StatusView, VerifyReply
from council_tui.core.jobs.wait_rules import WaitRequest
from council_tui.core.limits.assessment import Assessment
from council_tui.core.staffing.escalation_advice import EscalationRequest
from council_tui.mcp.tool import Arguments, Call, Tool

_Text = Annotated[str, AfterValidator(said)]
_Detail = Annotated[Literal["compact", "full"], AnyCase]
_OFFERED_POLICIES = {"type": "string", "enum": ["economy", "balanced", "speed"]}
# Its whole schema is longer than all the other tools', and few calls need it.
_ASSESSMENT = {
    "type": "object",
    "description": "Only with fresh research: {asOf: ISO time, sources: [URL], models: "
    f"{{'provider/id': {{DIMENSION: 0-10}}}}, summary?}}. Dimensions: {' '.join(DIMENSIONS)}.",
}


class _Given(Request, Arguments):
    pass


class _Inspect(_Given):
    detail: _Detail = "compact"


class _Constraints(_Given):
    max_experts: int | None = Field(default=None, ge=1, le=8)
    cost_policy: Annotated[CostPolicy, AnyCase, WithJsonSchema(_OFFERED_POLICIES)] | None = None
    minimum_context_window: int | None = Field(default=None, gt=0)


class _Build(_Inspect):
    task: Words
    constraints: _Constraints | None = None
    composition: _Text | None = Field(default=None, max_length=80)
    model_assessment: Annotated[Assessment, WithJsonSchema(_ASSESSMENT)] | None = None


class _Options(_Given):
    reasoning_level: _Text | None = Field(default=None, max_length=40)
    task_description: _Text | None = Field(default=None, max_length=500)
    council_id: Id | None = None
    workspace: _Text | None = Field(default=None, max_length=32_768)
    model: _Text | None = Field(default=None, max_length=200)


class _Assignment(_Options):
    role: RoleName
    task: Words
    timeout_ms: Milliseconds


class _Delegate(_Options):
    role: RoleName | None = None
    task: Words | None = None
    timeout_ms: Milliseconds | None = None
    assignments: list[_Assignment] | None = Field(default=None, min_length=1, max_length=8)

    @model_validator(mode="after")
    def _is_one_or_a_batch(self) -> Self:
        if self.assignments and (self.role or self.task):
            raise ValueError("assignments: cannot go together with role or task")
        needed = {"role": self.role, "task": self.task, "timeoutMs": self.timeout_ms}
        if not self.assignments and (absent := [name for name in needed if not needed[name]]):
            raise ValueError(f"{', '.join(absent)}: required, unless there are assignments")
        return self


class _Wait(WaitRequest, Arguments):
    pass


class _One(_Given):
    execution_id: Id


class _Result(_One):
    include_progress: bool = False


class _Abort(_One):
    reason: _Text | None = Field(default=None, max_length=1000)


class _Feedback(_One):
    verification_passed: bool


class _Escalate(EscalationRequest, Arguments):
    pass


class _Status(_Given):
    view: Annotated[StatusView, AnyCase] = "summary"


class _Reset(_Given):
    scope: _Text = Field(max_length=200)


class _Verify(_Given):
    command: Argv
    execution_id: Id | None = None
    workspace: _Text | None = Field(default=None, max_length=32_768)
    timeout_ms: int = Field(default=120_000, ge=1000, le=600_000)


class _Response(_Given):
    kind: Annotated[InteractionKind, AnyCase]
    choice: _Text | None = Field(default=None, max_length=500)
    other_text: _Text | None = Field(default=None, max_length=4000)
    scope: Annotated[Scope, AnyCase] | None = None


class _Respond(_One):
    response: _Response


async def _inspect(call: Call, given: _Inspect) -> str:
    return (await (await call.host()).inspect(full=given.detail == "full")).to_json()


async def _build(call: Call, given: _Build) -> str:
    request = JobRequest(task=given.task, composition=given.composition, **_set(given.constraints))
    host, is_full = await call.host(), given.detail == "full"
    return (await host.build(request, given.model_assessment, full=is_full)).to_json()


async def _delegate(call: Call, given: _Delegate) -> str:
    shared = _set(given)
    batch = shared.pop("assignments", [{}])
    assignments = [Assignment(**shared | each) for each in batch]
    host = await call.host()
    return (await host.delegate(assignments, as_batch=bool(given.assignments))).to_json()


async def _wait(call: Call, given: _Wait) -> str:
    host = await call.host()
    call.allow(given.timeout_ms, "Waiting for the experts")
    return (await host.wait(given)).to_json()


async def _result(call: Call, given: _Result) -> str:
    host = await call.host()
    return host.result(given.execution_id, with_progress=given.include_progress).to_json()


async def _abort(call: Call, given: _Abort) -> str:
    runs = (await call.host()).council.runs
    return (await runs.abort(given.execution_id, given.reason)).to_json()


async def _feedback(call: Call, given: _Feedback) -> str:
    runs = (await call.host()).council.runs
    return (await runs.feedback(given.execution_id, given.verification_passed)).to_json()


async def _cleanup(call: Call, given: _One) -> str:
    return (await (await call.host()).council.cleanup(given.execution_id)).to_json()


async def _escalate(call: Call, given: _Escalate) -> str:
    return (await (await call.host()).council.routing.escalate(given)).to_json()


async def _status(call: Call, given: _Status) -> str:
    return (await (await call.host()).status(given.view)).to_json()


async def _reset(call: Call, given: _Reset) -> str:
    return (await (await call.host()).council.routing.reset(given.scope)).to_json()


async def _verify(call: Call, given: _Verify) -> str:
    council = (await call.host()).council
    call.allow(given.timeout_ms, "Running the command")
    request = VerifyRequest(**_set(given))
    if call.is_read_only and request.workspace:
        said = "Your sandbox is read-only, so commands can run only in an expert's worktree."
        return VerifyReply(message=said).to_json()
    return (await council.verify(request)).to_json()


async def _respond(call: Call, given: _Respond) -> str:
    host = await call.host()
    return (await host.respond(given.execution_id, Answer(**_set(given.response)))).to_json()


def _set(given: Record | None) -> dict[str, Any]:
    return given.model_dump(exclude_none=True) if given else {}


EXPERT_TOOLS: list[Tool[Any]] = [
    Tool(
        "expert_inspect",
        "reads",
        "The models, roles, saved compositions, limits and warnings in force. Free.",
        _Inspect,
        _inspect,
    ),
    Tool(
        "expert_build",
        "records",
        "Plan who should sit for a task. Free, and starts nothing. Naming a composition binds this "
        "conversation to it. Pass the plan's id to expert_delegate as councilId.",
        _Build,
        _build,
    ),
    Tool(
        "expert_delegate",
        "spends",
        "Start an expert on one bounded task, or up to 8 with assignments, and return at once. It "
        "cannot see this chat: give it the goal, the paths and what done means. "
        "implementation-worker and debugger edit a git worktree of HEAD, without uncommitted "
        "changes; other roles only read. One attempt is made. timeoutMs includes time spent "
        "waiting for answers; 600000 suits most work. model pins a provider/id.",
        _Delegate,
        _delegate,
    ),
    Tool(
        "expert_wait",
        "reads",
        "Block until the experts end, one needs an answer, or timeoutMs passes. Use this instead "
        "of polling, then expert_result.",
        _Wait,
        _wait,
    ),
    Tool(
        "expert_result",
        "reads",
        "An expert's report. executionMetadata.proof and .verification are what Council saw; "
        "tests is only a claim. A writer's has change, with the commands to see and merge it.",
        _Result,
        _result,
    ),
    Tool(
        "expert_respond",
        "spends",
        "Answer an expert's open request: a decision with choice or otherText, a tool_approval "
        "with scope. The user may answer first, in the app. Only they can grant network or "
        "secret_files.",
        _Respond,
        _respond,
    ),
    Tool("expert_abort", "records", "Stop an expert. Its work so far is kept.", _Abort, _abort),
    Tool(
        "expert_status",
        "reads",
        "What is running and what has ended in this workspace, with any open requests.",
        _Status,
        _status,
    ),
    Tool(
        "expert_verify",
        "alters",
        "Run a command, as arguments with no shell, in a writer's worktree or in a workspace.",
        _Verify,
        _verify,
    ),
    Tool(
        "expert_feedback",
        "records",
        "Say whether an expert's work held up when you checked it. Routing learns from this.",
        _Feedback,
        _feedback,
    ),
    Tool(
        "expert_escalate",
        "reads",
        "Advice after a failure: retry, another model, or stop. Starts nothing.",
        _Escalate,
        _escalate,
    ),
    Tool(
        "expert_cleanup",
        "alters",
        "Remove an execution's worktree, aborting it if live. Its change can still be merged.",
        _One,
        _cleanup,
    ),
    Tool(
        "expert_availability_reset",
        "records",
        "Let models that are marked unavailable be tried again. scope: *, a provider or a model.",
        _Reset,
        _reset,
    ),
]
