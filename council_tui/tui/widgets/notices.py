"""What needs the user's attention, under the panes, and what is said while there are none."""

from collections.abc import Sequence

from council_tui.core import Overlap
from council_tui.core.domain.roles import ROLES
from council_tui.render.blocks import Block, Entry, Paragraph, Phrase
from council_tui.render.figures import change_facts
from council_tui.tui.actions import PLACES
from council_tui.tui.board import Board
from council_tui.tui.surroundings import Surroundings


def notice_blocks(board: Board, overlaps: Sequence[Overlap], problem: str | None) -> list[Block]:
    """One row for each kind. Items are valued "answer:" or "review:ID"."""
    blocks: list[Block] = []
    if waiting := board.waiting:
        who = ", ".join(ROLES[run.role].short for run in waiting)
        asked = waiting[0].pending_interaction
        question = asked.request.headline if asked else ""
        left: Phrase = [(f"◆ Waiting on you: {who}  ", "warning"), (question, "plain")]
        blocks.append(Entry(left, [("a answers", "accent")], "answer:"))
    if overlaps:
        first, runs = overlaps[0], board.runs
        names = [f"the {ROLES[runs[id].role].short}" for id in first.execution_ids if id in runs]
        both = " and ".join(names + ["you"] * first.with_user)
        blocks.append(
            Entry([(f"! {first.path} is being changed by {both}", "warning")], _more(overlaps))
        )
    if ready := board.ready:
        run = ready[0]
        facts = [*change_facts(run.change, rejected=board.is_rejected(run)), *_more(ready)]
        title: Phrase = [("Ready for review: ", "accent"), (run.title, "plain")]
        blocks.append(Entry(title, facts, f"review:{run.id}"))
    if problem and board.experts:
        blocks.append(Entry([(f"✗ {problem}", "bad")]))
    return blocks


def idle_blocks(found: Surroundings) -> list[Block]:
    blocks: list[Block] = [Paragraph(), Paragraph("No expert is at work.", "strong"), Paragraph()]
    if found.problem:
        mend = "Council carries on as soon as this is mended."
        blocks += [Paragraph(found.problem, "plain", "✗", "bad"), Paragraph(mend, "muted", " ")]
        blocks.append(Paragraph())
    for warning in found.warnings:
        blocks += [Paragraph(warning, "plain", "!", "warning"), Paragraph()]
    wanted = ("new_task", "history", "add_models", "help")
    hints = (each for each in (*PLACES["Council"], *PLACES["Anywhere"]) if each.name in wanted)
    return blocks + [Paragraph(each.help, "muted", f"{each.key} ", "accent") for each in hints]


def _more(items: Sequence[object]) -> Phrase:
    return [(f"  +{len(items) - 1} more", "muted")] if len(items) > 1 else []
