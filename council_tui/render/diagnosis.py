"""The doctor's findings, by area, each with its fix beneath."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby

from rich.segment import Segment

from council_tui.core import Diagnosis, Finding
from council_tui.core.doctor.diagnosis import Health
from council_tui.core.domain.text import plural
from council_tui.render.blocks import Block, Paragraph
from council_tui.render.cells import Row, displayable, span, width_of, wrap
from council_tui.render.palette import Palette, Tone

_SIGNS: Mapping[Health, tuple[str, Tone]] = {
    "ok": ("✓", "good"),
    "skipped": ("·", "muted"),
    "advice": ("!", "warning"),
    "broken": ("✗", "bad"),
}


@dataclass(eq=False, slots=True)
class _Shown(Block):
    finding: Finding
    # The widths of all the subjects, which share a column.
    subjects: set[int]

    def rows(self, width: int, palette: Palette) -> list[Row]:
        finding, (sign, tone) = self.finding, _SIGNS[self.finding.status]
        column = max((each for each in self.subjects if each <= min(width // 4, 28)), default=0)
        mark, subject = Segment(f"{sign} ", palette[tone]), span(finding.subject)
        spare, blank = column - width_of(subject.text), Segment(" " * (column + 4))
        rows, lead = list[Row](), [mark, subject, Segment(" " * (spare + 2))]
        if spare < 0:
            rows, lead = wrap([subject], width, [mark]), [blank]
        ink = palette.muted if finding.status in ("ok", "skipped") else palette.plain
        for line in displayable(finding.message).split("\n"):
            rows += wrap([Segment(line, ink)], width, lead)
            lead = [blank]
        if finding.fix:
            rows += wrap([span(finding.fix)], width, [blank, Segment("→ ", palette.accent)])
        return rows


def diagnosis_blocks(diagnosis: Diagnosis) -> list[Block]:
    findings, blocks = diagnosis.findings, list[Block]()
    subjects = {width_of(displayable(each.subject)) for each in findings}
    for area, found in groupby(findings, lambda each: each.area):
        blocks += [Paragraph(area.capitalize(), "strong"), *(_Shown(f, subjects) for f in found)]
    counts = Counter(each.status for each in findings)
    said = (
        f"{plural(counts['broken'], 'thing')} to fix" if counts["broken"] else "Nothing is broken"
    )
    said += f", {plural(counts['advice'], 'piece')} of advice." if counts["advice"] else "."
    sign, tone = _SIGNS[diagnosis.status]
    blocks += [Paragraph(), Paragraph(said, "strong", sign, tone)]
    if not any(each.area == "endpoints" for each in findings):
        blocks.append(Paragraph("No endpoint was contacted. --endpoints tries each.", "muted", " "))
    return blocks
