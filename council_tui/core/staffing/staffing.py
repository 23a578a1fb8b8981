"""Gathering what routing needs, and asking it who should sit."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from council_tui.core.checks.baseline import Baseline
from council_tui.core.checks.check import Check
from council_tui.core.domain.config import Config
from council_tui.core.domain.errors import ConfigError, CouncilError
from council_tui.core.domain.models import Model
from council_tui.core.domain.record import now, spelling_in
from council_tui.core.domain.requests import JobRequest
from council_tui.core.domain.roles import ROLES, RoleId
from council_tui.core.domain.sandbox import SandboxState
from council_tui.core.domain.text import listing, plural
from council_tui.core.jobs.inspection import Skill
from council_tui.core.limits.assessment import NO_ASSESSMENT, AssessmentStatus, assessment_status
from council_tui.core.providers.roster.members import Roster
from council_tui.core.providers.roster.prices import describe, route_of
from council_tui.core.providers.roster.source import RosterSource
from council_tui.core.router.models import RouterModels
from council_tui.core.router.settings import RouterSettings
from council_tui.core.staffing.candidates import Candidate, Conditions, RatingCache, candidates_for
from council_tui.core.staffing.compositions import Composition
from council_tui.core.staffing.scoring import Criteria
from council_tui.core.staffing.team import Plan, plan_team
from council_tui.core.store.skills import find_skills
from council_tui.core.store.store import Store
from council_tui.core.workspace.git.checkout import Checkout
from council_tui.core.workspace.placement import Placement, placement
from council_tui.core.workspace.repository import Repository
from council_tui.core.workspace.worktrees import Worktrees


@dataclass(frozen=True)
class StaffingSnapshot:
    """The models and settings at one moment. An execution keeps the one that it started with."""

    roster: Roster
    conditions: Conditions
    candidates: list[Candidate]
    checkout: Checkout
    skills: list[Skill]
    # What is wrong with the files that all this was read from.
    warnings: list[str]
    worktrees: Worktrees
    sandbox: SandboxState
    router_models: RouterModels

    @property
    def config(self) -> Config:
        return self.conditions.config

    @cached_property
    def placement(self) -> Placement:
        if self.sandbox.obstacle:
            return Placement("none", self.sandbox.obstacle)
        return placement(self.config.security, self.checkout, self.worktrees)

    @cached_property
    def keys(self) -> list[str]:
        return [candidate.key for candidate in self.candidates]

    @property
    def assessment_status(self) -> AssessmentStatus:
        models = (each.model for each in self.candidates)
        callable_keys = [each.key for each in models if each.available and not each.virtual]
        return assessment_status(self.conditions.assessment, callable_keys, self.conditions.at)

    @property
    def advice(self) -> list[str]:
        """For every plan and delegation. With no assessment, tiers are rating enough."""
        if self.conditions.assessment.models:
            return [*self.warnings, *filter(None, [self.assessment_status.advice])]
        is_unrated = any(each.model.available and not each.is_rated for each in self.candidates)
        return [*self.warnings, *[NO_ASSESSMENT] * is_unrated]

    @property
    def left_behind(self) -> str | None:
        """What a writer that starts from the last commit does not see."""
        if not (dirty := self.checkout.uncommitted) or self.placement.isolation != "git-worktree":
            return None
        return (
            "The writer starts from your last commit, without "
            f"{plural(len(dirty), 'uncommitted file')}: {listing(dirty, 3)}."
        )

    def routes(
        self, chosen: Candidate, *, budgeted: bool, saved: object = None
    ) -> dict[str, Candidate]:
        """By key: the model, then those of its backups that policy, limits and budget allow.

        For the router, with its `saved` state: every model that it might come to call.
        """
        if chosen.model.virtual:
            also = saved.get("model") if isinstance(saved, dict) else None
            return dict(
                self.router_models.availability(
                    self.conditions, budgeted=budgeted, also=str(also)
                ).routes
            )
        member, found = self.roster.member(chosen.key), {chosen.key: chosen}
        for backup in (each for each in member.connections[1:] if not each.problem):
            route = route_of(member, backup, {c.key: c for c in self.candidates}, self.conditions)
            if not route.problem and (route.fits_a_budget or not budgeted):
                found.setdefault(backup.key, route)
        return found

    def criteria(
        self,
        role: RoleId,
        composition: Composition | None = None,
        pin: str | None = None,
        budget_usd: float | None = None,
    ) -> Criteria:
        return Criteria(
            role,
            self.config.routing,
            pool=composition.pool(role, self.keys) if composition else {},
            write_obstacle=self.placement.obstacle,
            budgeted=bool(budget_usd or self.config.budget.daily_usd),
            budget_usd=budget_usd,
            pin=pin and spelling_in(self.keys, pin),
        )

    def seat_criteria(
        self, role: RoleId, request: JobRequest, composition: Composition | None
    ) -> Criteria:
        return replace(
            self.criteria(role, composition, request.pins.get(role), request.budget_usd),
            cost_policy=request.cost_policy or "balanced",
            minimum_context_window=request.minimum_context_window or 0,
        )


class Staffing:
    def __init__(
        self, store: Store, source: RosterSource, repository: Repository, session_key: str
    ) -> None:
        self._store, self._source, self._repository = store, source, repository
        self.session_key = session_key
        self._ratings = RatingCache()
        self._described: tuple[Roster, list[Model]] | None = None

    async def snapshot(self, checkout: Checkout | None = None) -> StaffingSnapshot:
        """The checkout is looked at afresh unless it is given."""
        reading = asyncio.to_thread(self._read, checkout or Checkout())
        if checkout:
            return await reading
        snapshot, checkout = await asyncio.gather(reading, self._repository.checkout())
        return replace(snapshot, checkout=checkout)

    def bound(self) -> Composition | None:
        return self._store.compositions.load().bound_to(self.session_key, now())

    def composition_for(self, request: JobRequest) -> Composition | None:
        """The one that is named. A request that makes no choice gets the session's."""
        if (name := request.composition) and name.casefold() != "auto":
            return self._store.compositions.named(name)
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
        plan.task = self._repository.git.guard.redact(plan.task)
        plan.composition = composition.name if composition else None
        if not (composition or request.composition or request.cost_policy):
            plan.composition_menu = self._store.compositions.load().menu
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
        checks = request.check, snapshot.config.security.workspace_provisioning.verify_command
        if request.ladder and not (
            any(checks) or self._store.checks.confirmed(self._store.paths.subfolder)
        ):
            return "A ladder needs a check, to know when to stop. Give your test command."
        return None

    async def build(self, request: JobRequest) -> Plan:
        snapshot = await self.snapshot()
        snapshot.conditions.require_known_rules()
        plan = self.plan(request, snapshot, may_wait=False)
        states = {each.state for each in snapshot.candidates if each.model.available}
        if states == {"denied"}:
            raise CouncilError(f"The route policy admits no model. Edit {self._store.policy.path}.")
        if plan.composition and not plan.experts:
            raise CouncilError(
                f'The composition "{plan.composition}" seats nobody. {plan.obstacle}'
            )
        if hindrance := await asyncio.to_thread(self._known_hindrance, request, plan, snapshot):
            plan.warnings.append(hindrance)
        if request.composition or request.cost_policy:
            self._store.compositions.bind(self.session_key, plan.composition)
        try:
            self._store.state.add_plan(plan)
        except ConfigError as error:
            plan.warnings.append(f"This plan was not recorded. {error}")
        return plan

    def _known_hindrance(
        self, request: JobRequest, plan: Plan, snapshot: StaffingSnapshot
    ) -> str | None:
        """Why the tests could not run on the base when that was last tried. It blocks."""
        role = next((seat.role for seat in plan.experts if ROLES[seat.role].writes), None)
        head, folder, command = snapshot.checkout.head, self._store.paths.subfolder, request.check
        if not (role and head) or (request.include_uncommitted and snapshot.checkout.uncommitted):
            return None
        with suppress(CouncilError, OSError):
            if not (command or snapshot.config.security.workspace_provisioning.verify_command):
                command = self._store.checks.confirmed(folder)
            if check := Check.before_work(command, snapshot.config, role):
                known = Baseline(self._repository, check, head, folder).last_known()
                if known and known.cannot_run:
                    return f"{known.summary} `council workspace --run-check` tries them again."
        return None

    def _read(self, checkout: Checkout) -> StaffingSnapshot:
        store, roster = self._store, self._source.load()
        conditions = store.conditions(self.session_key)
        if (described := self._described) is None or described[0] is not roster:
            self._described = described = roster, describe(roster)
        skills = find_skills(store.paths.top, conditions.config.security.trusted_skills)
        warnings = [*filter(None, [self._source.problem]), *store.warnings()]
        warnings = [self._repository.git.guard.redact(warning) for warning in warnings]
        candidates = self._ratings.candidates(described[1], conditions)
        router_models, virtual = RouterModels(RouterSettings(), roster), list[Candidate]()
        try:
            router_models = RouterModels(store.router.load().settings, roster)
        except ConfigError as error:
            # Listed all the same, so that whoever asks for it is told why it cannot sit.
            virtual = candidates_for([router_models.out_of_order(str(error))], conditions)
        else:
            if router_models.is_on_roster:
                virtual = [
                    router_models.virtual(c)
                    for c in candidates
                    if c.key == router_models.targets.standard
                ]
        if virtual and virtual[0].key not in roster.by_key:
            candidates = sorted([*candidates, *virtual], key=lambda each: each.key)
        worktrees = self._repository.worktrees
        sandbox = self._repository.sandbox.state(conditions.config.security.sandbox)
        return StaffingSnapshot(
            roster,
            conditions,
            candidates,
            checkout,
            skills,
            warnings,
            worktrees,
            sandbox,
            router_models,
        )
