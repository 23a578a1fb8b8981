"""One classifier call: under a deadline, on record, and never a failure of the task."""

import asyncio
import logging
import secrets
from contextlib import suppress

from council_tui.core.calls.caller import Caller
from council_tui.core.calls.usable_routes import Routes
from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.key_redaction import KeyGuard
from council_tui.core.domain.token_cost import Usage
from council_tui.core.router.classifiers.classifier import Classifier
from council_tui.core.router.conversation_log import Sample
from council_tui.core.router.files import RouterFiles
from council_tui.core.router.models import RouterModels
from council_tui.core.router.records import CallRow
from council_tui.core.router.state import Classification

logger = logging.getLogger("council.router")


class ClassifierRunner:
    def __init__(self, models: RouterModels, files: RouterFiles, guard: KeyGuard) -> None:
        self._models, self._files, self._guard = models, files, guard
        self._classifier: Classifier | None = None

    @property
    def api(self) -> str | None:
        member = self._models.classifier
        return member.classifier_api or "chat" if member else None

    async def aclose(self) -> None:
        if self._classifier:
            await self._classifier.aclose()

    async def read(
        self, sample: Sample, routes: Routes, caller: Caller, branch: str
    ) -> tuple[Classification, Usage | None]:
        settings, member = self._models.settings, self._models.classifier
        if settings.classifier is None:
            return Classification("disabled"), None
        if not sample.text.strip():
            return Classification("missing-input"), None
        if member is None or member.connections[0].problem or routes.problem_with(member.key):
            return Classification("missing-classifier"), None
        row = CallRow(
            branch=branch, call_id=secrets.token_hex(8), api=self.api or "", model=member.key
        )

        def count(usage: Usage) -> None:
            if not usage.approximate:
                row.usage = row.usage.plus(usage) if row.usage else usage

        self._log(row)
        row.status = "aborted"
        try:
            async with asyncio.timeout(settings.deadline_ms / 1000):
                temperature = settings.classifier.temperature
                self._classifier = self._classifier or Classifier(member, temperature, self._guard)
                p = await self._classifier.classify(sample, caller.classifier_meter(routes, count))
            row.status, classification = "stop", _checked(p)
        except TimeoutError:
            row.status, classification = "timeout", Classification("timeout")
        except Exception as error:
            row.status, classification = "error", Classification("error")
            if settings.debug:
                logger.warning("router: the classifier failed: %s", self._guard.redact(repr(error)))
        finally:
            self._log(row)
        return classification, row.usage

    def _log(self, row: CallRow) -> None:
        with suppress(CouncilError):
            return self._files.log(row)
        return logger.warning("router: diagnostics-unavailable")


def _checked(p: object) -> Classification:
    if isinstance(p, bool) or not isinstance(p, int | float) or not 0 <= p <= 1:
        return Classification("invalid-answer")
    return Classification("classified", float(p))
