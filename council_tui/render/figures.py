"""Numbers and states in a few cells. Every state has a sign and a word, so none rests on colour."""

from collections.abc import Iterable
from typing import NamedTuple

from council_tui.core import Change, Evidence, Job, RosterEntry, Run, Usage
from council_tui.core.domain.text import plural
from council_tui.render.blocks import Phrase
from council_tui.render.palette import Tone


class Look(NamedTuple):
    sign: str
    word: str
    tone: Tone


STATUSES: dict[str, Look] = {
    "running": Look("▶", "working", "accent"),
    "success": Look("✓", "done", "good"),
    "partial": Look("◐", "partial", "warning"),
    "failed": Look("✗", "failed", "bad"),
    "aborted": Look("■", "aborted", "muted"),
}


def look_of(work: Run | Job) -> Look:
    if isinstance(work, Run) and work.live:
        if work.pending_interaction:
            return Look("◆", "waiting on you", "warning")
        return Look("▶", work.phase, "accent")
    return Look("✗", "interrupted", "bad") if work.interrupted else STATUSES[work.status]


def check_look(check: Evidence | None) -> Look:
    if check is None or check.status == "not-run":
        return Look("○", "unchecked", "warning")
    if check.status == "passed":
        return Look("✓", "check passed", "good")
    return Look("✗", "check failed", "bad")


def money(dollars: float) -> str:
    return f"${dollars:.4f}" if 0 < dollars < 0.01 else f"${dollars:,.2f}"


def cost(usages: Iterable[Usage]) -> str:
    """Empty before any tokens are spent. A price that nobody knows is never shown as zero."""
    costs = [usage.estimated_cost for usage in usages if usage.tokens]
    known = [each for each in costs if each is not None]
    if len(known) == len(costs):
        return money(sum(known)) if known else ""
    return f"{money(sum(known))} + $?" if known else "$?"


def price(entry: RosterEntry) -> str:
    """The way it is billed or, where that is by the token, its mean price per million."""
    if entry.billing_type in ("free", "subscription", "quota"):
        return "plan" if entry.billing_type == "subscription" else entry.billing_type
    typical = entry.model.api_cost.typical if entry.model.api_cost else None
    return "$?" if typical is None else f"{money(typical)}/M"


def clock(milliseconds: float) -> str:
    minutes, seconds = divmod(max(0, int(milliseconds // 1000)), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def model_name(key: str) -> str:
    return key.rpartition("/")[2]


def line_counts(added: int, removed: int) -> Phrase:
    return [(f"+{added}", "good"), (f" −{removed}", "bad")]


def change_facts(change: Change | None, *, rejected: bool) -> Phrase:
    if change is None:
        return []
    look, files = check_look(change.current_check), f"{plural(len(change.files), 'file')} "
    return [
        (files, "plain"),
        *line_counts(change.added, change.removed),
        (f"  {look.sign} {look.word}", look.tone),
        ("  ✗ rejected" if rejected else "", "bad"),
    ]
