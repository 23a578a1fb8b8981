"""The roster pane and the council pane."""

from collections.abc import Mapping, Sequence

from council_tui.core import Job, RosterEntry, Run
from council_tui.core.domain.roles import ROLES
from council_tui.core.domain.status import track_records
from council_tui.core.domain.text import plural
from council_tui.render.blocks import Block, Entry, Paragraph, Phrase
from council_tui.render.figures import check_look, look_of, model_name, money, price
from council_tui.tui.board import Board

_READY_LISTED = 50


def roster_blocks(roster: Sequence[RosterEntry], board: Board) -> list[Block]:
    busy = {run.model for run in board.live}
    names = [model_name(entry.model.key) for entry in roster]
    blocks: list[Block] = []
    for entry, name in zip(roster, names, strict=True):
        key = entry.model.key
        sign: Phrase = [("▶ ", "accent") if key in busy else ("● ", "good")]
        left: Phrase = [(key if names.count(name) > 1 else name, "plain")]
        if entry.problem:
            problem = entry.problem.removeprefix("not callable: ")
            blocks.append(Entry([("✗ ", "bad"), *left], [], key, problem))
        else:
            blocks.append(Entry([*sign, *left], [(price(entry), "muted")], key))
    return blocks or [Paragraph("No models. A adds one.", "muted")]


def model_details(entry: RosterEntry, board: Board) -> list[Block]:
    model, rates = entry.model, entry.model.api_cost
    paid = (rates.input_per_million, rates.output_per_million) if rates else (None, None)
    facts = {
        "State": entry.problem or "ready",
        "Tier": model.tier or "not set",
        "Billing": f"{entry.billing_type} ×{entry.cost_multiplier:g}",
        "Price": "unknown"
        if paid[0] is None or paid[1] is None
        else f"{money(paid[0])} in, {money(paid[1])} out, per million tokens",
        "Window": f"{model.context_window:,} tokens" if model.context_window else "unknown",
        "Record": "\n".join(
            f"{ROLES[each.role].short}: {each.success_rate:.0%} of {plural(each.samples, 'run')}"
            for each in track_records(run for run in board.runs.values() if run.model == model.key)
        )
        or "no runs in this workspace yet",
    }
    return [Paragraph(text, "plain", name.ljust(8), "muted") for name, text in facts.items()]


def council_blocks(board: Board) -> list[Block]:
    """Items are valued "expert:ID" or "review:ID"."""
    numbers = board.numbers
    blocks: list[Block] = []
    for work in board.current:
        blocks += [Entry([(work.title, "strong")]), *_seats(work, board, numbers), Paragraph()]
    if ready := board.ready:
        blocks.append(Entry([("Ready for review", "accent")], [(str(len(ready)), "muted")]))
    for run in ready[:_READY_LISTED]:
        look = check_look(run.change.current_check if run.change else None)
        title: Phrase = [(f"{look.sign} ", look.tone), (run.title, "plain")]
        blocks.append(Entry(title, value=f"review:{run.id}"))
    return blocks or [Paragraph("Nobody is seated.", "muted")]


def seat_entry(run: Run, number: str, value: str) -> Entry:
    look, role = look_of(run), f"{ROLES[run.role].short:<9}"
    left: Phrase = [(number, "muted"), (f"{look.sign} ", look.tone), (role, "plain")]
    if run.pending_interaction:
        return Entry([*left, ("waiting", "warning")], value=value)
    return Entry([*left, (model_name(run.model), "muted")], value=value)


def _seats(work: Run | Job, board: Board, numbers: Mapping[str, int]) -> list[Block]:
    blocks: list[Block] = [
        seat_entry(run, f"{numbers[run.id]} ", f"expert:{run.id}") for run in board.runs_of(work)
    ]
    if isinstance(work, Job):
        blocks += [
            Entry([(f"  · {ROLES[seat.role].short:<9}{model_name(seat.model)}", "muted")])
            for seat in work.seats
            if seat.execution_id not in board.runs
        ]
        blocks += [Paragraph(warning, "muted", "!", "warning") for warning in work.warnings]
    return blocks
