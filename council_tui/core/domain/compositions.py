"""Saved choices of models per role: the shape of `council-compositions.json`."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from council_tui.core.domain.config import RoleName
from council_tui.core.domain.models import is_model_key
from council_tui.core.domain.record import Record

_POOL_LIMIT = 16


class PoolEntry(Record):
    model: str
    reasoning_level: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_key(cls, value: Any) -> Any:
        return {"model": value.strip()} if isinstance(value, str) else value


class Composition(Record):
    """A pool filters the models of a role; a missing or empty pool routes freely."""

    name: str = Field(min_length=1, max_length=80)
    roles: dict[RoleName, list[PoolEntry]] = Field(default_factory=dict)

    @field_validator("roles")
    @classmethod
    def _distinct_valid(cls, roles: dict[str, list[PoolEntry]]) -> dict[str, list[PoolEntry]]:
        kept = {}
        for role, pool in roles.items():
            distinct: dict[str, PoolEntry] = {}
            for entry in pool:
                if is_model_key(entry.model):
                    distinct.setdefault(entry.model, entry)
            kept[role] = list(distinct.values())[:_POOL_LIMIT]
        return kept


class Compositions(Record):
    version: Literal[1, "1"] = 1
    compositions: list[Composition] = Field(default_factory=list, max_length=32)

    @model_validator(mode="after")
    def _unique_names(self) -> Self:
        names = [composition.name for composition in self.compositions]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f'two compositions are named "{name}"')
        return self
