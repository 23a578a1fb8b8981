"""What an execution leaves for later routing: tokens against caps, markers and telemetry."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from council_tui.core.calls.meter import weighted
from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.failures import FAILURE_PREFIX, Outage
from council_tui.core.domain.models import Usage
from council_tui.core.domain.record import now
from council_tui.core.domain.reports import Report
from council_tui.core.domain.results import PersistenceError, Result
from council_tui.core.domain.runs import Run
from council_tui.core.domain.text import clip, listing, one_line
from council_tui.core.experts.context import RunContext
from council_tui.core.limits.files import LimitFiles
from council_tui.core.limits.markers import Marker, reach
from council_tui.core.staffing.telemetry_file import TelemetryFile, row_for


class RunAccounts:
    """A save that fails costs the run nothing, and is named in the result."""

    def __init__(
        self, limits: LimitFiles, telemetry: TelemetryFile, run: Run, context: RunContext
    ) -> None:
        self._limits, self._telemetry, self._run, self._context = limits, telemetry, run, context
        # Input and output tokens by route, and the weighted tokens that the ledger has of them.
        self._used, self._booked = Counter[str](), Counter[str]()
        self._capped: set[str] = set()
        self._marked: dict[str, Marker] = {}
        self._unsaved: list[str] = []

    @property
    def unbooked(self) -> Counter[str]:
        used, routes = list(self._used.items()), self._context.routes
        return Counter({key: weighted(tokens, routes[key]) for key, tokens in used}) - self._booked

    def note_usage(self, route: str, usage: Usage) -> None:
        """Cached tokens are free of the caps."""
        self._used[route] += usage.input_tokens + usage.output_tokens

    def note_unsaved(self, error: Exception) -> None:
        if (detail := clip(str(error), 500)) not in self._unsaved:
            self._unsaved.append(detail)

    def book_tokens(self) -> None:
        for key, tokens in self.unbooked.items():
            provider, at = self._context.routes[key].model.provider, now()
            with self._saving():
                ledger = self._limits.ledger.add({provider: tokens})
                self._booked[key] += tokens
                limits = ledger.limits(provider, self._limits.policy.load().caps(provider), at)
                if (reached := limits.cap_reached) and key not in self._capped:
                    self._capped.add(key)
                    until = limits.renewal(at)
                    self._mark(
                        key,
                        Marker(
                            kind="quota-exhausted", observed_at=at, expires_at=until, reason=reached
                        ),
                    )

    def note_outage(self, model: str, outage: Outage, said: str) -> None:
        reason = one_line(said.partition("\n")[0].removeprefix(FAILURE_PREFIX), 500)
        with self._saving():
            if not (model in self._marked and self._marked[model].is_live(now())):
                self._mark(model, Marker(kind=outage, observed_at=now(), reason=reason))

    def close(self, report: Report, result: Result) -> None:
        self.book_tokens()
        model = self._run.routed_model or self._run.model
        with self._saving():
            if report.outage:
                self.note_outage(model, report.outage, report.summary)
            elif result.status == "success" and model not in self._marked:
                self._limits.assessment.note_success(model)
        with self._saving():
            if not self._context.is_trial and (row := row_for(self._run)):
                self._telemetry.add(row)
        risks = [f"Council could not save its records: {each}" for each in self._unsaved]
        marked = self._marked
        for how in dict.fromkeys(marker.describe(now()) for marker in marked.values()):
            keys = sorted(key for key in marked if marked[key].describe(now()) == how)
            risks.append(f"Marked {how}, or until you reset that: {listing(keys)}.")
        result.risks = [*risks, *(result.risks or ())][:20] or None
        metadata = result.execution_metadata
        metadata.unavailable_models = sorted(marked)[:64] or None
        metadata.persistence_errors = [
            PersistenceError(model=self._run.model, detail=detail) for detail in self._unsaved
        ] or None

    def _mark(self, key: str, marker: Marker) -> None:
        keys = reach(marker.kind, key, self._context.roster.by_key)
        self._limits.assessment.mark(keys, marker)
        self._marked |= dict.fromkeys(keys, marker)

    @contextmanager
    def _saving(self) -> Iterator[None]:
        try:
            yield
        except CouncilError as error:
            self.note_unsaved(error)
