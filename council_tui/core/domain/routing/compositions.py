"""Saved choices of models per role: the shape of `council-compositions.json`."""

from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from council_tui.core.domain.config import ReasoningLevel, RoleName
from council_tui.core.domain.models import is_model_key
from council_tui.core.domain.record import HandEdited

MAX_COMPOSITIONS = 32
_POOL_LIMIT = 16


class PoolEntry(HandEdited):
    model_config = ConfigDict(str_strip_whitespace=True)

    model: str
    reasoning_level: ReasoningLevel = None

    @model_validator(mode="before")
    @classmethod
    def _from_key(cls, value: Any) -> Any:
        return {"model": value} if isinstance(value, str) else value


class Composition(HandEdited):
    """A pool filters the models of a role; a missing or empty pool routes freely."""

    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)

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


class Compositions(HandEdited):
    version: Literal[1, "1"] = 1
    compositions: list[Composition] = Field(default_factory=list, max_length=MAX_COMPOSITIONS)

    @model_validator(mode="after")
    def _unique_names(self) -> Self:
        names = [composition.name for composition in self.compositions]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f'two compositions are named "{name}"')
        return self
