"""Gathering what routing needs, and asking it who should sit."""

import asyncio
from dataclasses import dataclass

from council_tui.core.domain.config import Config
from council_tui.core.domain.requests import JobRequest
from council_tui.core.domain.roles import ROLES
from council_tui.core.domain.routing.candidates import Candidate, candidate_for
from council_tui.core.domain.routing.team import Plan, plan_team
from council_tui.core.domain.text import listing, plural
from council_tui.core.experts.briefing import Brief
from council_tui.core.providers.catalog import describe
from council_tui.core.providers.roster import Roster
from council_tui.core.providers.roster_source import RosterSource
from council_tui.core.store.store import Store
from council_tui.core.workspace.checkout import Checkout
from council_tui.core.workspace.repository import Repository


@dataclass(frozen=True)
class Bench:
    """The models and settings at one moment. Work keeps the bench that it started with."""

    roster: Roster
    config: Config
    candidates: list[Candidate]
    checkout: Checkout

    @property
    def write_obstacle(self) -> str | None:
        strategy = self.config.security.workspace_strategy
        if strategy in ("read-only", "bounded-in-place"):
            return f'writers need a worktree, and security.workspaceStrategy is "{strategy}".'
        return self.checkout.obstacle

    @property
    def left_behind(self) -> str | None:
        """What a writer that starts from the last commit does not see."""
        if not (dirty := self.checkout.uncommitted):
            return None
        return (
            "The writer starts from your last commit, without "
            f"{plural(len(dirty), 'uncommitted file')}: {listing(dirty, 3)}."
        )

    def brief(self, key: str) -> Brief:
        model = next(each.model for each in self.candidates if each.model.key == key)
        return Brief(self.roster.member(key), model.api_cost, self.config)


class Staffing:
    def __init__(self, store: Store, source: RosterSource, repository: Repository) -> None:
        self._store, self._source, self._repository = store, source, repository

    async def candidates(self) -> list[Candidate]:
        config = self._store.config.load()
        models = await asyncio.to_thread(describe, self._source.load())
        return [candidate_for(model, config) for model in models]

    async def bench(self) -> Bench:
        roster, config = self._source.load(), self._store.config.load()
        models, checkout = await asyncio.gather(
            asyncio.to_thread(describe, roster), self._repository.checkout()
        )
        return Bench(roster, config, [candidate_for(each, config) for each in models], checkout)

    def plan(self, request: JobRequest, bench: Bench) -> Plan:
        name = request.composition
        composition = self._store.compositions.named(name) if name and name != "auto" else None
        plan = plan_team(
            request, bench.candidates, bench.config.routing, composition, bench.write_obstacle
        )
        plan.task = self._repository.git.guard.redact(plan.task)
        writes = any(ROLES[seat.role].writes for seat in plan.experts)
        if bench.left_behind and writes and not request.include_uncommitted:
            plan.warnings.append(bench.left_behind)
        return plan
