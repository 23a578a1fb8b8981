"""`state.json`: the plans built in a workspace, and executions recorded there as history."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pydantic import Field, ValidationError

from council_tui.core.domain.errors import ConfigError
from council_tui.core.domain.record import Record
from council_tui.core.domain.results import Result
from council_tui.core.jobs.replies import ExecutionView, PlanView
from council_tui.core.store.files import editing, read_object

if TYPE_CHECKING:
    from council_tui.core.staffing.plan import Plan

_PLANS_KEPT = 200
# Its history may hold whole results, so it outgrows a file that is typed.
_MAX_MIB = 64
_Entry = TypeVar("_Entry", bound=Record)


class _SavedSeat(Record):
    role: str
    model: str


class _SavedPlan(PlanView):
    experts: list[_SavedSeat] = Field(default_factory=list)


class _SavedResult(Record):
    execution_id: str
    result: Result


class StateFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def plans(self) -> list[PlanView]:
        return [
            PlanView.model_validate(plan.to_data() | {"expertCount": len(plan.experts)})
            for plan in self._entries("plans", _SavedPlan)
        ]

    def planned_model(self, plan_id: str, role: str) -> str | None:
        plans = (plan for plan in self._entries("plans", _SavedPlan) if plan.id == plan_id)
        return next((seat.model for p in plans for seat in p.experts if seat.role == role), None)

    def executions(self) -> list[ExecutionView]:
        """Only `runs/` holds live work, so whatever was running here has died."""
        dead = {"status": "failed", "interrupted": True}
        entries = self._entries("executions", ExecutionView)
        return [
            each.model_copy(update=dead) if each.status == "running" else each for each in entries
        ]

    def lists(self, execution_id: str) -> bool:
        return any(each.id == execution_id for each in self.executions())

    def result(self, execution_id: str) -> Result | None:
        saved = self._entries("results", _SavedResult)
        return next((each.result for each in saved if each.execution_id == execution_id), None)

    def add_plan(self, plan: "Plan") -> None:
        entry = PlanView(
            id=plan.id,
            task_class=plan.task_class,
            expert_count=len(plan.experts),
            created_at=plan.created_at,
        ).to_data()
        entry["experts"] = [{"role": seat.role, "model": seat.model} for seat in plan.experts]
        with editing(self.path, _MAX_MIB) as data:
            data.setdefault("version", 1)
            earlier = data.get("plans")
            data["plans"] = [*(earlier if isinstance(earlier, list) else ()), entry][-_PLANS_KEPT:]

    def _entries(self, name: str, kind: type[_Entry]) -> list[_Entry]:
        """A damaged file is no history. Recording a plan in it says what is wrong."""
        found, entries = None, []
        with suppress(ConfigError):
            found = read_object(self.path, _MAX_MIB).get(name)
        for item in found if isinstance(found, list) else ():
            with suppress(ValidationError):
                entries.append(kind.model_validate(item))
        return entries
