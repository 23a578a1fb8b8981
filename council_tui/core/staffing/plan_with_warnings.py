"""Planning a task's council from a snapshot, with the warnings that go with the plan."""

from council_tui.core.checks.checks import Checks
from council_tui.core.domain.key_redaction import KeyGuard
from council_tui.core.domain.record import now
from council_tui.core.domain.requests import JobRequest
from council_tui.core.domain.roles import ROLES
from council_tui.core.staffing.choose_models import Plan, plan_team
from council_tui.core.staffing.compositions import Composition
from council_tui.core.staffing.compositions_file import CompositionsFile
from council_tui.core.staffing.snapshot import StaffingSnapshot


class Staffing:
    def __init__(
        self, compositions: CompositionsFile, checks: Checks, guard: KeyGuard, session_key: str
    ) -> None:
        self._compositions, self._checks, self._guard = compositions, checks, guard
        self.session_key = session_key

    def bound(self) -> Composition | None:
        return self._compositions.load().bound_to(self.session_key, now())

    def composition_for(self, request: JobRequest) -> Composition | None:
        """The one that is named. A request that makes no choice gets the session's."""
        if (name := request.composition) and name.casefold() != "auto":
            return self._compositions.named(name)
        return None if name or request.cost_policy else self.bound()

    def plan(self, request: JobRequest, snapshot: StaffingSnapshot, *, may_wait: bool) -> Plan:
        composition = self.composition_for(request)
        plan = plan_team(
            request,
            snapshot.candidates,
            lambda role: snapshot.seat_criteria(role, request, composition),
            [skill.name for skill in snapshot.skills if skill.enabled],
            may_wait=may_wait,
        )
        plan.task = self._guard.redact(plan.task)
        plan.composition = composition.name if composition else None
        if not (composition or request.composition or request.cost_policy):
            plan.composition_menu = self._compositions.load().menu
        writes = any(ROLES[seat.role].writes for seat in plan.experts)
        if snapshot.left_behind and writes and not request.include_uncommitted:
            plan.warnings.append(snapshot.left_behind)
        if writes and snapshot.placement.isolation == "bounded-workspace":
            plan.warnings.append("The writer edits your own files, with no review.")
        if writes and snapshot.sandbox.mode == "auto" and snapshot.sandbox.warning:
            plan.warnings.append(snapshot.sandbox.warning)
        plan.warnings += snapshot.advice
        plan.obstacle = (
            snapshot.conditions.obstacle or plan.obstacle or self._bar_to_contest(request, snapshot)
        )
        if plan.obstacle and plan.obstacle not in plan.warnings:
            plan.warnings.append(plan.obstacle)
        return plan

    def _bar_to_contest(self, request: JobRequest, snapshot: StaffingSnapshot) -> str | None:
        if request.contest and snapshot.placement.isolation != "git-worktree":
            return f"A {request.contest} needs worktrees, and here writers edit in place."
        if request.ladder and self._checks.for_new_work(request.check) is None:
            return "A ladder needs a check, to know when to stop. Give your test command."
        return None
