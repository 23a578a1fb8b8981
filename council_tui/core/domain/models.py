"""What is known about a model without calling it, and what its tokens cost."""

import re
from typing import Literal

from council_tui.core.domain.record import Record

Tier = Literal["strong", "standard", "fast"]
BillingType = Literal["subscription", "metered", "quota", "free", "unknown"]


class ApiCost(Record):
    """USD per million tokens."""

    input_per_million: float | None = None
    output_per_million: float | None = None
    cache_read_per_million: float | None = None
    cache_write_per_million: float | None = None

    @property
    def typical(self) -> float | None:
        """The mean listed price that routing compares. All zero counts as unlisted."""
        for pair in (
            (self.input_per_million, self.output_per_million),
            (self.cache_read_per_million, self.cache_write_per_million),
        ):
            listed = [price for price in pair if price is not None]
            if any(listed):
                return sum(listed) / len(listed)
        return None


class Usage(Record):
    """Token counts. `input_tokens` excludes cached tokens in every wire format."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    estimated_cost: float | None = None
    approximate: bool | None = None

    @property
    def tokens(self) -> int:
        cached = self.cache_read_tokens + self.cache_write_tokens
        return self.input_tokens + self.output_tokens + cached

    def plus(self, other: "Usage") -> "Usage":
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cache_read_tokens=self.cache_read_tokens + other.cache_read_tokens,
            cache_write_tokens=self.cache_write_tokens + other.cache_write_tokens,
            approximate=self.approximate or other.approximate,
        )

    def priced(self, cost: ApiCost | None) -> "Usage":
        """With `estimated_cost` filled in, or left absent when the price is unknown."""
        if cost is None or cost.input_per_million is None or cost.output_per_million is None:
            return self
        read, write = (
            cost.input_per_million if price is None else price
            for price in (cost.cache_read_per_million, cost.cache_write_per_million)
        )
        micro = (
            self.input_tokens * cost.input_per_million
            + self.output_tokens * cost.output_per_million
            + self.cache_read_tokens * read
            + self.cache_write_tokens * write
        )
        return self.model_copy(update={"estimated_cost": round(micro / 1e6, 8)})


class Model(Record):
    provider: str
    id: str
    available: bool = True
    unavailable_reason: str | None = None
    display_name: str | None = None
    family: str | None = None
    tier: Tier | None = None
    reasoning: bool | None = None
    supported_reasoning_levels: list[str] | None = None
    context_window: int | None = None
    max_output_tokens: int | None = None
    input_modalities: list[str] | None = None
    api_cost: ApiCost | None = None

    @property
    def key(self) -> str:
        return f"{self.provider}/{self.id}"


class RosterEntry(Record):
    model: Model
    billing_type: BillingType
    cost_multiplier: float
    # Why routing will never choose it, if so.
    problem: str | None = None


def family_of(model_id: str) -> str:
    return re.split(r"[/:._-]", model_id.lower(), maxsplit=1)[0].rstrip("0123456789")


def is_model_key(text: str) -> bool:
    provider, _, model_id = text.partition("/")
    return bool(provider and model_id) and len(text) <= 200 and text.isprintable()
