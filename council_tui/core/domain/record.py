"""The base of everything that crosses a boundary as JSON, and the ids and times it carries."""

import re
import secrets
import time
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

ID_PATTERN = re.compile(r"[A-Za-z0-9_-]{1,200}")


class Record(BaseModel):
    """snake_case in Python, camelCase in JSON, with absent fields omitted."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, defer_build=True, allow_inf_nan=False
    )

    def to_json(self, indent: int | None = None) -> str:
        return self.model_dump_json(by_alias=True, exclude_none=True, indent=indent)

    def to_data(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


class Stored(Record):
    """A record that several releases may rewrite, so it keeps keys it does not know."""

    model_config = ConfigDict(extra="allow")


def problems(error: ValidationError) -> list[str]:
    """One `dotted.path: what is wrong` per fault. Values are left out, since one may be a key."""
    lines = []
    for fault in error.errors():
        path = ".".join(str(part) for part in fault["loc"] if part != "[key]")
        message = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "model_type":
            message = "Input should be an object"
        lines.append(f"{path}: {message}" if path else message)
    return lines


def now() -> datetime:
    return datetime.now(UTC)


def new_id(prefix: str) -> str:
    """`prefix_<base36 ms>_<random>`, so ids sort by age."""
    rest, stamp = time.time_ns() // 1_000_000, ""
    while rest:
        rest, digit = divmod(rest, 36)
        stamp = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + stamp
    return f"{prefix}_{stamp}_{secrets.token_hex(3)}"
