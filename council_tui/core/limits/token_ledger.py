"""The shape of `usage-ledger.json`: weighted tokens per provider, against its caps."""

from datetime import UTC, datetime, time, timedelta

from pydantic import Field

from council_tui.core.domain.record import Moment, Record, Stored
from council_tui.core.limits.route_policy import ProviderCaps


def day_key(at: datetime) -> str:
    return at.astimezone(UTC).date().isoformat()


def week_key(at: datetime) -> str:
    year, week, _ = at.astimezone(UTC).isocalendar()
    return f"{year}-W{week:02}"


class Bucket(Stored):
    key: str = ""
    tokens: int = Field(default=0, ge=0)

    def count(self, key: str) -> int:
        return self.tokens if self.key == key else 0

    def add(self, key: str, tokens: int) -> None:
        self.key, self.tokens = key, self.count(key) + tokens


class Buckets(Stored):
    day: Bucket = Field(default_factory=Bucket)
    week: Bucket = Field(default_factory=Bucket)


class ProviderLimits(Record):
    provider: str
    max_concurrency: int
    daily_token_cap: int
    weekly_token_cap: int
    used_today: int
    used_week: int
    remaining_daily: int
    remaining_weekly: int
    in_flight: int

    @property
    def share(self) -> float:
        """Of whichever cap is nearer."""
        return max(self.used_today / self.daily_token_cap, self.used_week / self.weekly_token_cap)

    @property
    def is_full(self) -> bool:
        return 0 < self.max_concurrency <= self.in_flight

    @property
    def cap_reached(self) -> str | None:
        if not self.remaining_weekly:
            return f"{self.provider} has reached its weekly cap of {self.weekly_token_cap:,} tokens"
        if not self.remaining_daily:
            return f"{self.provider} has reached its daily cap of {self.daily_token_cap:,} tokens"
        return None

    def renewal(self, at: datetime) -> datetime:
        """When the cap that it has reached starts afresh."""
        today = at.astimezone(UTC).date()
        days = 1 if self.remaining_weekly else 7 - today.weekday()
        return datetime.combine(today + timedelta(days=days), time(), UTC)


class Ledger(Stored):
    providers: dict[str, Buckets] = Field(default_factory=dict)
    updated_at: Moment | None = None

    def add(self, provider: str, tokens: int, at: datetime) -> None:
        buckets = self.providers.setdefault(provider, Buckets())
        buckets.day.add(day_key(at), tokens)
        buckets.week.add(week_key(at), tokens)
        self.updated_at = at

    def limits(
        self, provider: str, caps: ProviderCaps, at: datetime, in_flight: int = 0
    ) -> ProviderLimits:
        used = self.providers.get(provider)
        today = used.day.count(day_key(at)) if used else 0
        week = used.week.count(week_key(at)) if used else 0
        return ProviderLimits(
            provider=provider,
            max_concurrency=caps.max_concurrency,
            daily_token_cap=caps.daily_token_cap,
            weekly_token_cap=caps.weekly_token_cap,
            used_today=today,
            used_week=week,
            remaining_daily=max(0, caps.daily_token_cap - today),
            remaining_weekly=max(0, caps.weekly_token_cap - week),
            in_flight=in_flight,
        )
