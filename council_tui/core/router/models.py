"""The real models behind the virtual one, and which of them may be called now."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from council_tui.core.domain.models import Model
from council_tui.core.domain.record import spelling_in
from council_tui.core.domain.text import one_line
from council_tui.core.limits.conditions import Conditions
from council_tui.core.providers.roster.members import Member, Roster
from council_tui.core.providers.roster.prices import describe_member, route_of
from council_tui.core.router.settings import RouterSettings
from council_tui.core.router.state import RouterTargets
from council_tui.core.staffing.candidates import Candidate, candidates_for


@dataclass(frozen=True)
class Availability:
    """At one moment. Both are by key, for slots, their backups and the classifier."""

    routes: Mapping[str, Candidate]
    problems: Mapping[str, str]

    def problem_with(self, key: str) -> str | None:
        return self.problems.get(key) if key in self.routes else "it is not on the roster"


@dataclass(frozen=True)
class RouterModels:
    settings: RouterSettings
    roster: Roster

    @cached_property
    def targets(self) -> RouterTargets:
        return RouterTargets.of(self.settings, self.roster.by_key)

    @property
    def is_on_roster(self) -> bool:
        standard = self.roster.by_key.get(self.targets.standard)
        is_own_name = self.settings.virtual.key not in self.roster.by_key
        return is_own_name and standard is not None and standard.connections[0].format != "pi"

    @cached_property
    def classifier(self) -> Member | None:
        """Only from the roster: a key in the environment is no consent to send text."""
        named = self.settings.classifier
        members = dict(self.roster.by_key) | {each.key: each for each in self.roster.classifiers}
        return members.get(spelling_in(members, f"{named.provider}/{named.id}")) if named else None

    def availability(
        self, conditions: Conditions, *, budgeted: bool, also: str | None = None
    ) -> Availability:
        """`also` is a saved model, which may have left the slots."""
        keys = [*self.targets.keys, self.settings.key_of(also or "", self.roster.by_key)]
        members = [self.roster.by_key[key] for key in keys if key in self.roster.by_key]
        members += [self.classifier] if self.classifier else []
        routes = {
            each.key: each for each in candidates_for(list(map(self._model, members)), conditions)
        }
        for member in members:
            for backup in (each for each in member.connections[1:] if not each.problem):
                routes.setdefault(backup.key, route_of(member, backup, routes, conditions))
        problems = {}
        for key, route in routes.items():
            if route.model.through_pi:
                problems[key] = "Pi runs it, and the router cannot"
            elif route.problem or (budgeted and not route.fits_a_budget):
                problems[key] = route.problem or "its price is unknown, so no budget can hold it"
        return Availability(routes, problems)

    def member(self, key: str, availability: Availability) -> Member:
        """Without the backups that may not be called."""
        member = self.roster.member(key)
        connections = (
            replace(each, problem=each.problem or availability.problem_with(each.key))
            for each in member.connections
        )
        return replace(member, connections=tuple(connections))

    def virtual(self, standard: Candidate) -> Candidate:
        """It is rated, billed and limited as the model that it usually begins with."""
        named = self.settings.virtual
        model = Model(
            provider=named.provider,
            id=named.id,
            display_name=named.name,
            available=standard.model.available,
            unavailable_reason=standard.model.unavailable_reason,
            tier=standard.model.tier,
            reasoning=True,
            supported_reasoning_levels=list(named.thinking_levels),
            context_window=standard.model.context_window or named.context_window,
            max_output_tokens=standard.model.max_output_tokens,
            api_cost=standard.model.api_cost,
            virtual=True,
        )
        return replace(standard, model=model, key=named.key, base_scores={}, calibration=None)

    def out_of_order(self, fault: str) -> Model:
        """The virtual model, while its settings cannot be read."""
        named, reason = self.settings.virtual, one_line(fault, 500).rstrip(".")
        model = Model(provider=named.provider, id=named.id, display_name=named.name, virtual=True)
        model.available, model.unavailable_reason = False, reason
        return model

    @cached_property
    def _described(self) -> dict[str, Model]:
        return {}

    def _model(self, member: Member) -> Model:
        if member.key not in self._described:
            self._described[member.key] = describe_member(member)
        return self._described[member.key]
