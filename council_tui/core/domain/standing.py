"""Where one model stands for one seat."""

from council_tui.core.domain.record import Stored


class Standing(Stored):
    model: str
    # Absent if it cannot sit. The one reason then says why.
    score: float | None = None
    reasons: list[str]
