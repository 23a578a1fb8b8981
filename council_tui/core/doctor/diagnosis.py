"""What the doctor found."""

from typing import Literal

from council_tui.core.domain.record import Record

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
