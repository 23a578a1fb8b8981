"""What the doctor found."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.key_redaction import KeyGuard
from council_tui.core.domain.record import Record
from council_tui.core.domain.text import clean

Area = Literal["git", "sandbox", "workspace", "configuration", "endpoints"]
Health = Literal["ok", "skipped", "advice", "broken"]


class Finding(Record):
    area: Area
    # What was looked at: a name such as "roster", or a model's key.
    subject: str
    status: Health
    message: str
    # What to do about it. Only a finding that is "ok" has none.
    fix: str | None = None


class Diagnosis(Record):
    # The worst of the findings. One that was skipped does not count.
    status: Literal["ok", "advice", "broken"]
    findings: list[Finding]

    @classmethod
    def of(cls, findings: list[Finding]) -> "Diagnosis":
        seen = {each.status for each in findings}
        if "broken" in seen:
            return cls(status="broken", findings=findings)
        return cls(status="advice" if "advice" in seen else "ok", findings=findings)


class Findings:
    """Collects one area's findings, so that no fault hides another and none holds a key."""

    def __init__(self, area: Area, guard: KeyGuard) -> None:
        self._area, self._guard = area, guard
        self._noted: list[Finding] = []

    def __iter__(self) -> Iterator[Finding]:
        return iter(self._noted)

    def ok(self, subject: str, message: str) -> None:
        self.note("ok", subject, message, None)

    def note(self, status: Health, subject: str, message: str, fix: str | None) -> None:
        self._noted.append(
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
        """Whatever the block raises is a finding, and the doctor goes on after it."""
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
