"""`spending/DAY.jsonl`: every request's cost, and the reservations against the daily budget."""

import threading
from collections.abc import Iterator
from pathlib import Path

from council_tui.core.domain.limits.budget import Account
from council_tui.core.domain.limits.ledger import day_key
from council_tui.core.domain.limits.spending import Day, SpendRow, Today
from council_tui.core.domain.record import now
from council_tui.core.store.files import lock_at, using
from council_tui.core.store.lines import LineReader, append_line
from council_tui.core.store.slots import Slots


class SpendingLog:
    def __init__(self, folder: Path, slots: Slots) -> None:
        self._folder, self._slots = folder, slots
        self._day = Day()
        self._following: tuple[str, LineReader[SpendRow]] | None = None
        self._turn = threading.Lock()

    def today(self, budget: float | None) -> Today:
        with self._turn:
            day = self._catch_up(day_key(now()))
            limit = budget and day.allowed.get(budget, budget)
            return Today(spent_usd=round(day.spent, 8), unpriced=day.unpriced, budget_usd=limit)

    def reserve(
        self, day_name: str, execution_id: str, usd: float, budget: float
    ) -> Account | None:
        """None if it is reserved. Otherwise the account, which has no room for it."""
        with self._turn, using(self._folder), lock_at(self._folder / "lock", timeout=30):
            # Settling takes no lock, so the living are counted first: whoever has left by now
            # has settled, or died.
            living = self._slots.holders()
            day = self._catch_up(day_name)
            held = (
                each for id, each in day.reservations.items() if id in living and id != execution_id
            )
            account = Account("day", day.allowed.get(budget, budget), day.spent, sum(held))
            if not account.has_room(usd):
                return account
            self.add(day_name, SpendRow(kind="reserved", execution_id=execution_id, usd=usd))
        return None

    def add(self, day_name: str, row: SpendRow) -> None:
        with using(self._folder):
            append_line(self._path(day_name), row)

    def rows(self, day_name: str) -> Iterator[SpendRow]:
        return iter(LineReader(self._path(day_name), SpendRow.model_validate_json))

    def _catch_up(self, day_name: str) -> Day:
        if self._following is None or self._following[0] != day_name:
            self._forget()
            path = self._path(day_name)
            self._following = day_name, LineReader(path, SpendRow.model_validate_json, self._forget)
        for row in self._following[1]:
            self._day.add(row)
        return self._day

    def _forget(self) -> None:
        self._day = Day()

    def _path(self, day_name: str) -> Path:
        return self._folder / f"{day_name}.jsonl"
