"""One classifier call: under a deadline, on record, and never a failure of the task."""

import asyncio
import logging
import secrets
from collections.abc import Callable
from contextlib import suppress

from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.keys import KeyGuard
from council_tui.core.domain.models import Usage
from council_tui.core.providers.request_hook import Toll
from council_tui.core.router.classifiers.classifier import Classifier
from council_tui.core.router.conversation_log import Sample
from council_tui.core.router.files import RouterFiles
from council_tui.core.router.models import Fleet, Standing
from council_tui.core.router.records import CallRow
from council_tui.core.router.state import Reading
from council_tui.core.staffing.candidates import Candidate

# Makes the toll for one classification, given where to report what it used.
Tolls = Callable[[Callable[[Candidate, Usage], None]], Toll]
log = logging.getLogger("council.router")


class Classifying:
    def __init__(self, fleet: Fleet, files: RouterFiles, guard: KeyGuard) -> None:
        self._fleet, self._files, self._guard = fleet, files, guard
        self._classifier: Classifier | None = None

    @property
    def api(self) -> str | None:
        member = self._fleet.classifier
        return member.classifier_api or "chat" if member else None

    async def aclose(self) -> None:
        if self._classifier:
            await self._classifier.aclose()

    async def read(
        self, sample: Sample, standing: Standing, tolls: Tolls, branch: str
    ) -> tuple[Reading, Usage | None]:
        settings, member = self._fleet.settings, self._fleet.classifier
        if settings.classifier is None:
            return Reading("disabled"), None
        if not sample.text.strip():
            return Reading("missing-input"), None
        if member is None or member.connections[0].problem or standing.problem_with(member.key):
            return Reading("missing-classifier"), None
        row = CallRow(
            branch=branch, call_id=secrets.token_hex(8), api=self.api or "", model=member.key
        )

        def count(_: Candidate, usage: Usage) -> None:
            if not usage.approximate:
                row.usage = row.usage.plus(usage) if row.usage else usage

        self._log(row)
        row.status = "aborted"
        try:
            async with asyncio.timeout(settings.deadline_ms / 1000):
                temperature = settings.classifier.temperature
                self._classifier = self._classifier or Classifier(member, temperature, self._guard)
                p = await self._classifier.classify(sample, tolls(count))
            row.status, reading = "stop", _checked(p)
        except TimeoutError:
            row.status, reading = "timeout", Reading("timeout")
        except Exception as error:
            row.status, reading = "error", Reading("error")
            if settings.debug:
                log.warning("router: the classifier failed: %s", self._guard.redact(repr(error)))
        finally:
            self._log(row)
        return reading, row.usage

    def _log(self, row: CallRow) -> None:
        with suppress(CouncilError):
            return self._files.log(row)
        return log.warning("router: diagnostics-unavailable")


def _checked(p: object) -> Reading:
    if isinstance(p, bool) or not isinstance(p, int | float) or not 0 <= p <= 1:
        return Reading("invalid-answer")
    return Reading("classified", float(p))
