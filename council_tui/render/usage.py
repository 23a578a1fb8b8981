"""The usage report, for the app and the command line alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from council_tui.core import UsageReport
from council_tui.core.domain.text import money, plural
from council_tui.core.limits.token_ledger import ProviderLimits
from council_tui.core.limits.usage_report import Spend
from council_tui.render.blocks import Block, Entry, Paragraph, styled
from council_tui.render.cells import Row, fit, span, text_of
from council_tui.render.estimates import savings_blocks
from council_tui.render.figures import count, role_name, spent_today
from council_tui.render.palette import Palette, Tone

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_CHART_ROWS = 4
_WIDEST = 120


@dataclass(eq=False, slots=True)
class _Chart(Block):
    """A column for each of the latest days that fit."""

    days: Sequence[tuple[str, float]]
    is_money: bool

    def rows(self, width: int, palette: Palette) -> list[Row]:
        room = max(1, min(width, _WIDEST) - 9)
        days = self.days[-room:]
        each, peak = min(4, room // len(days)), max(value for _, value in days)
        top = (money(peak) if self.is_money else count(peak)).rjust(8)
        # Any spending at all shows, however small beside the peak.
        heights = [
            max(1, round(value / peak * _CHART_ROWS * 8)) if value else 0 for _, value in days
        ]
        lines = []
        for row in reversed(range(_CHART_ROWS)):
            marks = (_EIGHTHS[max(0, min(8, height - row * 8))] for height in heights)
            bars = "".join((mark * max(1, each - 1)).ljust(each) for mark in marks)
            label = top if row == _CHART_ROWS - 1 else " " * 8
            lines.append(styled([(f"{label} ", "muted"), (bars, "accent")], palette))
        first, last = days[0][0][5:], days[-1][0][5:]
        span_width = each * len(days) - (each > 1)
        axis = f"{first} ".ljust(span_width - 6, "─") + f" {last}" if span_width > 12 else last
        lines.append(styled([(" " * 9 + axis, "muted")], palette))
        return [Row(fit(line, width), text_of(line)) for line in lines]


@dataclass(eq=False, slots=True)
class _Line(Block):
    """A name, a bar, and figures that line up with those of other lines."""

    name: str
    share: float | None
    figures: str
    tone: Tone = "plain"
    bar_tone: Tone = "accent"

    @property
    def searchable(self) -> str:
        return self.name

    def rows(self, width: int, palette: Palette) -> list[Row]:
        room = max(0, min(width, _WIDEST) - len(self.figures))
        name_width = room * 2 // 3 if room < 45 else 30
        bar_width = max(0, room - name_width - 1)
        filled = max(1, round(min(1, self.share) * bar_width)) if self.share else 0
        rest = "" if self.share is None else "·" * (bar_width - filled)
        bar = styled([(" " + "━" * filled, self.bar_tone), (rest, "muted")], palette)
        line = fit([span(self.name, palette[self.tone])], name_width) + fit(bar, room - name_width)
        line.append(span(self.figures, palette["plain" if self.share is not None else "muted"]))
        return [Row(fit(line, width), text_of(line))]


def usage_blocks(report: UsageReport) -> list[Block]:
    total, period = report.total, plural(len(report.by_day), "day")
    today = spent_today(report.today) or "Nothing spent today"
    blocks: list[Block] = [Entry([(today, "strong"), (" (UTC)", "muted")])]
    if total.tokens or total.runs:
        is_money = total.cost_usd > 0
        days = [(day.name, day.cost_usd if is_money else day.tokens) for day in report.by_day]
        blocks.append(Paragraph(f"Last {period}: {_summary(total)}."))
        blocks += [*(savings_blocks(report.savings) if report.savings else ()), Paragraph()]
        blocks += [_Chart(days, is_money), Paragraph()] if total.tokens else []
        blocks += _table("By model", report.by_model, is_money)
        blocks += _table("By role", report.by_role, is_money)
        blocks += _table("By day", [d for d in report.by_day[::-1] if d.tokens or d.runs], is_money)
    else:
        blocks += [Paragraph(f"No model was called in the last {period}.", "muted"), Paragraph()]
    if report.plans:
        blocks.append(_Line("Plans", None, _columns("of cap", "", "today", "", "week"), "strong"))
        blocks += [*map(_plan, report.plans), Paragraph()]
    if total.runs:
        blocks.append(
            Paragraph("Outages, aborts and stops at a budget do not count as runs.", "muted")
        )
    if total.unpriced_tokens:
        unknown = f"{count(total.unpriced_tokens)} tokens have no known price"
        blocks.append(Paragraph(f"{unknown}, and are left out of the sums marked +?.", "muted"))
    return blocks


def _summary(total: Spend) -> str:
    parts = [_cost(total), f"{count(total.tokens)} tokens"]
    if total.success_rate is not None:
        parts.append(f"{total.success_rate:.0%} of {plural(total.runs, 'run')} succeeded")
    if total.merged:
        each = total.cost_per_merged_usd
        parts.append(
            plural(total.merged, "merged change") + (f" at {money(each)} each" if each else "")
        )
    return ", ".join(parts)


def _table(title: str, spends: Sequence[Spend], is_money: bool) -> list[Block]:
    sizes = [spend.cost_usd if is_money else spend.tokens for spend in spends]
    headings = _columns("cost", "tokens", "succeeded", "merged", "per merge")
    blocks: list[Block] = [_Line(title, None, headings, "strong")]
    largest = max(sizes, default=0) or 1
    for spend, size in zip(spends, sizes, strict=True):
        rate = "" if spend.success_rate is None else f"{spend.success_rate:.0%} of {spend.runs}"
        each = "" if spend.cost_per_merged_usd is None else money(spend.cost_per_merged_usd)
        figures = _columns(_cost(spend), count(spend.tokens), rate, str(spend.merged or ""), each)
        blocks.append(_Line(role_name(spend.name), size / largest, figures))
    return [*blocks, Paragraph()]


def _plan(limits: ProviderLimits) -> Block:
    today = f"{count(limits.used_today)}/{count(limits.daily_token_cap)}"
    week = f"{count(limits.used_week)}/{count(limits.weekly_token_cap)}"
    figures = f"{limits.share:>10.0%}{today:>20}{week:>19}"
    return _Line(
        limits.provider, limits.share, figures, "plain", "bad" if limits.cap_reached else "good"
    )


def _cost(spend: Spend) -> str:
    if not spend.unpriced_tokens:
        return money(spend.cost_usd)
    return f"{money(spend.cost_usd)}+?" if spend.cost_usd else "$?"


def _columns(*cells: str) -> str:
    return "".join(cell.rjust(width) for cell, width in zip(cells, (10, 8, 12, 8, 11), strict=True))
