"""The operator's choices, read and saved: `Council.setup`."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from council_tui.core.domain.config import Config
from council_tui.core.domain.conversation import Conversation, UserMessage
from council_tui.core.domain.errors import ConfigError, CouncilError
from council_tui.core.domain.keys import KeyGuard
from council_tui.core.domain.models import BillingType, Tier
from council_tui.core.domain.record import Record
from council_tui.core.domain.routing.compositions import Composition
from council_tui.core.providers.presets import Preset
from council_tui.core.providers.roster import Member, WireFormat
from council_tui.core.providers.roster_parser import Fields, parse_roster
from council_tui.core.providers.roster_source import FREE, RosterSource
from council_tui.core.store.store import Store
from council_tui.core.workspace.proposal import propose_check

_LONGEST_ID = 120


class Endpoint(Record):
    """A provider that is being set up."""

    name: str = Field(pattern=r"^[\w.-]{1,80}$")
    base_url: str
    format: WireFormat = "openai"
    # The key itself, or a `${VAR}` reference.
    api_key: str = Field(default="", repr=False)


class ModelChoice(Record):
    id: str = Field(min_length=1, max_length=_LONGEST_ID)
    tier: Tier = "standard"


class CheckChoice(Record):
    # Empty for none.
    command: str
    # Council's own guess, which nobody has confirmed.
    is_proposal: bool = False


class Setup:
    def __init__(self, store: Store, source: RosterSource, guard: KeyGuard) -> None:
        self._store, self._source, self._guard = store, source, guard

    def config(self) -> Config:
        return self._store.config.load()

    def roster_warnings(self) -> list[str]:
        """What was ignored or taken another way, in the roster, the settings and the variables."""
        roster = self._source.load()
        named = (f"{roster.path}: {each}" if roster.path else each for each in roster.warnings)
        warnings = (*named, *filter(None, [self._source.problem]), *self._store.warnings())
        return [self._guard.redact(warning) for warning in warnings]

    def set_recording(self, on: bool) -> None:
        self._store.config.set_recording(on)

    def check(self) -> CheckChoice:
        """The test command that was confirmed for this folder, or else a guess at it."""
        paths = self._store.paths
        confirmed = self._store.checks.confirmed(paths.subfolder)
        if confirmed is not None or self.config().security.workspace_provisioning.verify_command:
            return CheckChoice(command=confirmed or "")
        guess = propose_check(paths.cwd)
        return CheckChoice(command=guess or "", is_proposal=guess is not None)

    def confirm_check(self, command: str) -> None:
        """Work that names no check uses this one from now on. Empty means none."""
        self._store.checks.confirm(self._store.paths.subfolder, self._guard.redact(command.strip()))

    def compositions(self) -> list[Composition]:
        return self._store.compositions.load().compositions

    def save_composition(self, composition: Composition) -> None:
        if composition.name.casefold() == "auto":
            raise CouncilError('"auto" means no composition. Choose another name.')
        self._store.compositions.save(composition)

    def key_variable(self, preset: Preset) -> str | None:
        """The variable that already holds this provider's key, if one does."""
        variables = self._source.variables()
        return next(
            (name for name in preset.key_variables if variables.get(name, "").strip()), None
        )

    async def list_models(self, endpoint: Endpoint) -> list[str]:
        from council_tui.core.providers.transport import Transport

        connection = replace(self._trial(endpoint, "any").connections[0], timeout=20)
        transport = await asyncio.to_thread(Transport, connection, self._guard)
        try:
            ids = await transport.list_models()
        except CouncilError as error:
            raise CouncilError(self._guard.redact(str(error))) from None
        finally:
            await transport.aclose()
        return [each for each in ids if 0 < len(each) <= _LONGEST_ID and each.isprintable()]

    async def test_model(self, endpoint: Endpoint, model: str) -> None:
        """Send one tiny request, which the provider bills. Raises CouncilError if it fails."""
        from council_tui.core.providers.client import ModelClient

        member = self._trial(endpoint, model)
        connection = replace(member.connections[0], retries=0, timeout=90, max_tokens=32)
        async with ModelClient(replace(member, connections=(connection,)), self._guard) as client:
            await client.complete(Conversation(messages=[UserMessage("Say OK.")]), lambda _: None)

    def add_models(
        self, endpoint: Endpoint, models: Sequence[ModelChoice], billing: BillingType
    ) -> Path:
        """Save them to the roster file, which is returned. Only its owner can read it."""
        self._trial(endpoint, "any")
        self.config()
        members: list[Fields] = [
            {"id": f"{endpoint.name}/{each.id}", "provider": endpoint.name, "model": each.id}
            | {"tier": each.tier}
            | ({"price": FREE} if billing == "free" else {})
            for each in models
        ]
        path = self._source.add(endpoint.name, self._fields(endpoint), members)
        self._store.config.set_billing(endpoint.name, billing)
        return path

    def _fields(self, endpoint: Endpoint) -> Fields:
        """A key that is already in a variable is saved as a reference to that variable."""
        key, variables = endpoint.api_key.strip(), self._source.variables()
        if named := re.fullmatch(r"\$(\w+)", key):
            key = f"${{{named[1]}}}"
        elif len(key) >= 8:
            holders = [name for name, value in variables.items() if value.strip() == key]
            key = next((f"${{{name}}}" for name in holders if re.fullmatch(r"\w+", name)), key)
        return {"base_url": endpoint.base_url.strip(), "format": endpoint.format, "api_key": key}

    def _trial(self, endpoint: Endpoint, model: str) -> Member:
        entry = {"id": endpoint.name, "model": model, **self._fields(endpoint)}
        roster = parse_roster({"members": [entry]}, self._source.variables())
        self._guard.learn(roster.secrets)
        member = roster.members[0]
        if member.problem:
            raise ConfigError(f"{endpoint.name}: {member.problem}.")
        return member
