"""A tool: its arguments as a model, its schema, and the call that it is given."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator

from council_tui.core import Council
from council_tui.mcp.heartbeat import Heartbeat
from council_tui.mcp.workspaces import Context, Workspaces, is_read_only

if TYPE_CHECKING:
    from council_tui.mcp.host_conversation import HostConversation

# For a call that has a time limit of its own to report that it has passed.
_GRACE_SECONDS = 15
Json = dict[str, Any]
# Stands in a schema for a member's id, until the roster is known.
MEMBER_ID: Json = {"x-member": True}
ToolSet = Literal["all", "experts", "panel"]
Effect = Literal["reads", "consults", "records", "spends", "alters"]
_HINTS: dict[Effect, dict[str, bool]] = {
    "reads": {"read_only_hint": True, "open_world_hint": False},
    "consults": {"read_only_hint": True, "open_world_hint": True},
    "records": {"read_only_hint": False, "destructive_hint": False, "open_world_hint": False},
    "spends": {"read_only_hint": False, "destructive_hint": False, "open_world_hint": True},
    "alters": {"read_only_hint": False, "destructive_hint": True, "open_world_hint": False},
}


class Arguments(BaseModel):
    model_config = ConfigDict(defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _from_json(cls, value: object, info: ValidationInfo) -> object:
        """Some hosts send an array or an object as a string."""
        if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
            field = cls.model_json_schema(by_alias=False)["properties"][info.field_name]
            if not any(each.get("type") == "string" for each in field.get("anyOf", [field])):
                with suppress(ValueError, RecursionError):
                    return json.loads(value)
        return value


@dataclass
class Call:
    """What a tool is given."""

    heartbeat: Heartbeat
    _workspaces: Workspaces
    _context: Context
    _clock: asyncio.Timeout

    @property
    def council(self) -> Council:
        return self._workspaces.for_the_panel(self._context)

    @property
    def is_read_only(self) -> bool:
        return is_read_only(self._context)

    async def host(self) -> "HostConversation":
        """The call's time begins once the host has said where it is, which it may be slow to."""
        host = await self._workspaces.host(self._context)
        self._clock.reschedule(asyncio.get_running_loop().time() + _usual_seconds())
        return host

    def allow(self, milliseconds: int, doing: str) -> None:
        now = asyncio.get_running_loop().time()
        self._clock.reschedule(now + milliseconds / 1000 + _GRACE_SECONDS)
        self.heartbeat.tell(doing)


def _usual_seconds() -> float:
    given = os.environ.get("EXPERT_COUNCIL_MCP_TIMEOUT_MS", "").strip()
    is_usable = given.isdecimal() and len(given) < 12 and int(given) >= 1000
    return int(given) / 1000 if is_usable else 30


A = TypeVar("A", bound=BaseModel)


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    effect: Effect
    description: str
    arguments: type[A]
    run: Callable[[Call, A], Awaitable[str]]

    @property
    def is_for_experts(self) -> bool:
        """Those reply in JSON and refuse with an error. The panel's reply and refuse in prose."""
        return self.name.startswith("expert_")

    @property
    def hints(self) -> dict[str, bool]:
        return _HINTS[self.effect]

    def schema(self, member_ids: Sequence[str]) -> Json:
        """Without what a host would pay for on every turn, and has no need of."""
        full = self.arguments.model_json_schema()

        def trimmed(node: Any, is_schema: bool = True) -> Any:
            if isinstance(node, list):
                return [trimmed(each) for each in node]
            if not isinstance(node, dict):
                return node
            if is_schema and self.is_for_experts:
                node = _plain(node, full.get("$defs", {}))
            noise = ("title", "minLength" if self.is_for_experts else "maxLength", *MEMBER_ID)
            dropped = noise if is_schema else ()
            maps = ("properties", "$defs")
            kept = {
                k: trimmed(v, not (is_schema and k in maps))
                for k, v in node.items()
                if k not in dropped
            }
            is_id = is_schema and MEMBER_ID.keys() <= node.keys() and member_ids
            return kept | {"enum": list(member_ids)} if is_id else kept

        schema: Json = trimmed(full)
        return schema


def _plain(node: Json, definitions: Json) -> Json:
    """With no null and no reference, which some hosts' models cannot follow."""
    choices = [each for each in node.get("anyOf", ()) if each != {"type": "null"}]
    if len(choices) == 1:
        node = choices[0] | {k: v for k, v in node.items() if k != "anyOf"}
    node = definitions.get(node.get("$ref", "").rpartition("/")[2], {}) | node
    unwanted = ("$ref", "$defs", "pattern", "additionalProperties")
    return {k: v for k, v in node.items() if k not in unwanted and v is not None}
