"""The models, the settings and the checkout at one moment, as staffing needs them."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from council_tui.core.domain.config import Config
from council_tui.core.domain.errors import ConfigError
from council_tui.core.domain.models import Model
from council_tui.core.domain.record import spelling_in
from council_tui.core.domain.requests import JobRequest
from council_tui.core.domain.roles import RoleId
from council_tui.core.domain.sandbox import SandboxState
from council_tui.core.domain.text import listing, plural
from council_tui.core.limits.assessment import NO_ASSESSMENT, AssessmentStatus, assessment_status
from council_tui.core.limits.conditions import Conditions
from council_tui.core.limits.files import LimitFiles
from council_tui.core.providers.roster.members import Roster
from council_tui.core.providers.roster.prices import describe, route_of
from council_tui.core.providers.roster.source import RosterSource
from council_tui.core.router.files import RouterFiles
from council_tui.core.router.models import RouterModels
from council_tui.core.router.settings import RouterSettings
from council_tui.core.staffing.candidates import Candidate, RatingCache, candidates_for
from council_tui.core.staffing.compositions import Composition
from council_tui.core.staffing.scoring import Criteria
from council_tui.core.staffing.telemetry_file import TelemetryFile
from council_tui.core.store.skills import Skill, find_skills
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


class SnapshotReader:
    def __init__(
        self,
        source: RosterSource,
        limits: LimitFiles,
        telemetry: TelemetryFile,
        router_files: RouterFiles,
        repository: Repository,
        file_warnings: Callable[[], list[str]],
    ) -> None:
        self._source, self._limits, self._telemetry = source, limits, telemetry
        self._router_files, self._repository = router_files, repository
        self._file_warnings = file_warnings
        self.guard, self.session_key = repository.git.guard, limits.session_key
        self._ratings = RatingCache()
        self._described: tuple[Roster, list[Model]] | None = None

    async def read(self, checkout: Checkout | None = None) -> StaffingSnapshot:
        """The checkout is looked at afresh unless it is given."""
        reading = asyncio.to_thread(self._read, checkout or Checkout())
        if checkout:
            return await reading
        snapshot, checkout = await asyncio.gather(reading, self._repository.checkout())
        return replace(snapshot, checkout=checkout)

    def _read(self, checkout: Checkout) -> StaffingSnapshot:
        roster, guard = self._source.load(), self.guard
        conditions = self._limits.conditions(counting_slots=True)
        if (described := self._described) is None or described[0] is not roster:
            self._described = described = roster, describe(roster)
        skills = find_skills(self._repository.top, conditions.config.security.trusted_skills)
        warnings = [*filter(None, [self._source.problem]), *self._file_warnings()]
        warnings = [guard.redact(warning) for warning in warnings]
        candidates = self._ratings.candidates(described[1], conditions, self._telemetry.histories())
        router_models, virtual = RouterModels(RouterSettings(), roster), list[Candidate]()
        try:
            router_models = RouterModels(self._router_files.load().settings, roster)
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
