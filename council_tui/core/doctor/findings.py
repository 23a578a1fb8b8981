"""Writing findings down, so that no fault hides another and no key is among them."""

from collections.abc import Iterator
from contextlib import contextmanager

from council_tui.core.doctor.diagnosis import Area, Finding, Health
from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.keys import KeyGuard
from council_tui.core.domain.text import clean


class Findings:
    def __init__(self, area: Area, guard: KeyGuard) -> None:
        self._area, self._guard = area, guard
        self.findings: list[Finding] = []

    def ok(self, subject: str, message: str) -> None:
        self.note("ok", subject, message, None)

    def note(self, status: Health, subject: str, message: str, fix: str | None) -> None:
        self.findings.append(
            Finding(
                area=self._area,
                subject=self._safe(subject),
                status=status,
                message=self._safe(message),
                fix=fix and self._safe(fix),
            )
        )

    @contextmanager
    def examining(self, subject: str, fix: str) -> Iterator[None]:
        """Whatever the block raises is a finding, and the examination goes on after it."""
        try:
            yield
        except Exception as error:
            is_explained = isinstance(error, CouncilError | OSError)
            said = str(error) if is_explained else f"{type(error).__name__}: {error}"
            self.note("broken", subject, said, fix)

    def _safe(self, text: str) -> str:
        return self._guard.redact(clean(text))


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:].rstrip('.')}."
