"""What an execution leaves for later routing: tokens against caps, markers and telemetry."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.limits.markers import Marker, reach
from council_tui.core.domain.record import now
from council_tui.core.domain.reports import Report
from council_tui.core.domain.results import PersistenceError, Result
from council_tui.core.domain.runs import Run
from council_tui.core.domain.text import clip, listing, one_line
from council_tui.core.experts.briefing import Brief
from council_tui.core.store.store import Store
from council_tui.core.store.telemetry_file import row_for


class Books:
    """Its calls block. A save that fails costs the run nothing, and is named in the result."""

    def __init__(self, store: Store, run: Run, brief: Brief) -> None:
        self._store, self._run, self._brief = store, run, brief
        self._booked = 0
        self._marked: dict[str, Marker] = {}
        self._unsaved: list[str] = []

    @property
    def unbooked(self) -> int:
        """Cached tokens are free of the caps."""
        usage, multiplier = self._run.usage, self._brief.candidate.billing.multiplier
        # Rounded first, since 30 × 0.1 is a little over 3 in binary.
        weighted = round((usage.input_tokens + usage.output_tokens) * multiplier, 6)
        return math.ceil(weighted) - self._booked

    def note_unsaved(self, error: Exception) -> None:
        if (detail := clip(str(error), 500)) not in self._unsaved:
            self._unsaved.append(detail)

    def book_tokens(self) -> None:
        provider, at = self._brief.candidate.model.provider, now()
        with self._saving():
            if not (tokens := self.unbooked):
                return
            ledger = self._store.ledger.add(provider, tokens)
            self._booked += tokens
            limits = ledger.limits(provider, self._store.policy.load().caps(provider), at)
            if limits.cap_reached and not self._marked:
                marker = Marker(kind="quota-exhausted", observed_at=at, reason=limits.cap_reached)
                marker.expires_at = limits.renewal(at)
                self._mark(marker)

    def close(self, report: Report, result: Result) -> None:
        with self._saving():
            if report.outage:
                reason = one_line(report.summary.partition("\n")[0], 500)
                self._mark(Marker(kind=report.outage, observed_at=now(), reason=reason))
            elif result.status == "success" and not self._marked:
                self._store.assessment.note_success(self._run.model)
        # Last, so that a cap's long marker is the one that stands.
        self.book_tokens()
        with self._saving():
            if not self._brief.is_trial and (row := row_for(self._run)):
                self._store.telemetry.add(row)
        risks = [f"Council could not save its records: {each}" for each in self._unsaved]
        if marked := self._marked:
            how = marked[self._run.model].describe(now())
            risks.append(f"Marked {how}, or until you reset that: {listing(sorted(marked))}.")
        result.risks = [*risks, *(result.risks or ())][:20] or None
        metadata = result.execution_metadata
        metadata.unavailable_models = sorted(marked)[:64] or None
        metadata.persistence_errors = [
            PersistenceError(model=self._run.model, detail=detail) for detail in self._unsaved
        ] or None

    def _mark(self, marker: Marker) -> None:
        keys = reach(marker.kind, self._run.model, self._brief.roster.by_key)
        self._store.assessment.mark(keys, marker)
        self._marked |= dict.fromkeys(keys, marker)

    @contextmanager
    def _saving(self) -> Iterator[None]:
        try:
            yield
        except CouncilError as error:
            self.note_unsaved(error)
