"""Estimates of cost, in words: before a job, after it, and over a period."""

from council_tui.core.domain.estimates import JobEstimate, PastEstimates, Savings, Spent
from council_tui.core.domain.text import in_ten, money, plural
from council_tui.render.blocks import Block, Paragraph

_NOTICEABLE = 0.03


def estimate_line(estimate: JobEstimate) -> str:
    own, alone = _about(estimate.usd), _about(estimate.strongest_usd)
    if estimate.usd == estimate.strongest_usd:
        return f"Estimate: {own}."
    is_worse = (estimate.chance or 0) < (estimate.strongest_chance or 0) - _NOTICEABLE
    better = ", which is right more often" * is_worse
    return f"Estimate: {own}, against {alone} for {estimate.strongest} alone{better}."


def odds_line(estimate: JobEstimate) -> str:
    """Empty for a job with no writer."""
    if estimate.chance is None or estimate.strongest_chance is None:
        return ""
    own, alone = in_ten(estimate.chance), in_ten(estimate.strongest_chance)
    rival = f", and {estimate.strongest} alone in {alone}" * (own != alone)
    return f"It should be right in {own} such tasks{rival}."


def saving_line(spent: Spent) -> str:
    alone = f", against an estimated {money(spent.strongest_usd)} for {spent.strongest} alone"
    return f"Spent {money(spent.usd)}{alone * (spent.usd != spent.strongest_usd)}."


def spent_line(spent: Spent) -> str:
    foreseen = f"The plan's estimate was {money(spent.estimated_usd)}."
    return f"{saving_line(spent)} {foreseen} {_record(spent.past)}".strip()


def savings_blocks(savings: Savings) -> list[Block]:
    said = (
        f"{plural(savings.jobs, 'job')} cost {money(savings.usd)}, against an estimated "
        f"{money(savings.strongest_usd)} for the strongest model alone."
    )
    record = _record(savings.estimates)
    return [Paragraph(said), *[Paragraph(record, "muted")] * bool(record)]


def _record(past: PastEstimates | None) -> str:
    if past is None:
        return ""
    ratio = "under 0.01" if past.median_ratio < 0.01 else f"{past.median_ratio:.2f}"
    return (
        f"{past.close} of {plural(past.jobs, 'past estimate')} came within a factor of two, "
        f"and the median job cost {ratio} times its estimate."
    )


def _about(usd: float | None) -> str:
    return "an unknown sum" if usd is None else f"about {money(usd)}" if usd else "no money"
