"""A tool: its arguments as a model, its schema, and what it does."""

import json
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator

from council_tui.core import Council
from council_tui.mcp.progress import Pulse

Json = dict[str, Any]
# Stands in a schema for a member's id, until the roster is known.
MEMBER_ID: Json = {"x-member": True}


class Arguments(BaseModel):
    model_config = ConfigDict(defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _from_json(cls, value: object, info: ValidationInfo) -> object:
        """Some hosts send an array or an object as a string."""
        takes_text = cls.model_fields[info.field_name or ""].annotation in (str, str | None)
        if isinstance(value, str) and not takes_text and value.lstrip()[:1] in ("[", "{"):
            with suppress(ValueError, RecursionError):
                return json.loads(value)
        return value


A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    run: Callable[[Council, A, Pulse], Awaitable[str]]
    # It reaches no provider, and so costs nothing.
    is_offline: bool = False

    def schema(self, member_ids: Sequence[str]) -> Json:
        """Without titles, which a host would pay for on every turn."""

        def trimmed(node: Any, is_schema: bool = True) -> Any:
            if isinstance(node, list):
                return [trimmed(each) for each in node]
            if not isinstance(node, dict):
                return node
            dropped = ("title", "maxLength", *MEMBER_ID) if is_schema else ()
            maps = ("properties", "$defs")
            kept = {
                k: trimmed(v, not (is_schema and k in maps))
                for k, v in node.items()
                if k not in dropped
            }
            is_id = is_schema and MEMBER_ID.keys() <= node.keys() and member_ids
            return kept | {"enum": list(member_ids)} if is_id else kept

        schema: Json = trimmed(self.arguments.model_json_schema())
        return schema
