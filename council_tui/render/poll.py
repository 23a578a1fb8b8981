"""The panel's votes, beside the options that they are for."""

from collections.abc import Sequence
from dataclasses import dataclass

from council_tui.core import Ballot, Poll
from council_tui.core.domain.text import money, plural
from council_tui.render.blocks import Block, Entry, Paragraph
from council_tui.render.cells import Row
from council_tui.render.palette import Palette


@dataclass(eq=False, slots=True)
class Tallied(Entry):
    """One entry, so that selecting an option brings its reasons into view."""

    ballots: Sequence[Ballot] = ()

    def rows(self, width: int, palette: Palette) -> list[Row]:
        reasons = (
            Paragraph(f"{b.label}: {b.reason}", "plain", "  ●", "good") for b in self.ballots
        )
        return [
            *Entry.rows(self, width, palette),
            *(row for each in reasons for row in each.rows(width, palette)),
        ]


def with_tally(options: Sequence[Entry], poll: Poll | None, *, is_open: bool) -> list[Block]:
    """`options` begin with the expert's own, in its order."""
    poll = poll or Poll(ballots=[], cost_usd=0)
    spoilt = poll.for_option(None)
    cost = "$?" if poll.cost_usd is None else money(poll.cost_usd)
    cast = plural(len(poll.ballots) - len(spoilt), "vote")
    state = f"The panel is voting… {cast}" if is_open else f"The panel: {cast}, {cost}. You decide."
    blocks: list[Block] = [Paragraph(state, "accent")]
    blocks += [Paragraph(f"{each.label}: {each.reason}", "muted", "✗", "bad") for each in spoilt]
    for index, each in enumerate(options):
        ballots = poll.for_option(index)
        count = plural(len(ballots), "vote") if ballots else ""
        blocks.append(Tallied(each.left, [(count, "good")], each.value, each.note, ballots))
    return blocks
