"""A blind vote on an expert's options."""

import re
from collections.abc import Sequence

from council_tui.core.domain.interactions import DecisionRequest
from council_tui.core.domain.record import Record
from council_tui.core.domain.text import one_line

_VOTE = re.compile(r"\bvote\W{1,6}(?:option\W{0,3})?(\d{1,2})\b", re.IGNORECASE)
# A reply that opens with a number and a stop, and not with a sentence about that option.
_BARE = re.compile(r"\W*(?:(?:option|choice)\W{0,3})?(\d{1,2})\s*(?:[.:)*\n-]|\Z)", re.IGNORECASE)


class Ballot(Record):
    label: str
    # The option's index in the expert's own order. Absent if `reason` says why there is no vote.
    option: int | None = None
    reason: str


class Poll(Record):
    ballots: list[Ballot]
    cost_usd: float | None = None

    def for_option(self, index: int | None) -> list[Ballot]:
        return [each for each in self.ballots if each.option == index]


def ballot_paper(task: str, asked: DecisionRequest, order: Sequence[int]) -> str:
    options = (asked.options[index] for index in order)
    listed = [
        f"{number}. " + ": ".join(filter(None, [each.label, each.description]))
        for number, each in enumerate(options, 1)
    ]
    parts = [f"A developer is working on this task:\n{task}", asked.question, asked.context]
    how = (
        "Choose one. Their order means nothing. Reply in two lines:\n"
        "VOTE: the number\nWHY: one sentence, which names options by their words and not by number"
    )
    return "\n\n".join(filter(None, [*parts, "\n".join(listed), how]))


def read_ballot(label: str, reply: str, order: Sequence[int]) -> Ballot:
    reply = reply[-4000:] if _VOTE.search(reply[-4000:]) else reply[:4000]
    found = [_BARE.match(reply), *_VOTE.finditer(reply)][-1]
    number = int(found[1]) if found else 0
    if not (found and 1 <= number <= len(order)):
        return Ballot(label=label, reason=f"It named no option: {one_line(reply, 120)}")
    rest = reply[found.end() :]
    why = re.search(r"(?is)\bwhy\W*:\W*(.*)", reply)
    reason = one_line(why[1] if why else rest.lstrip(" .:*)\n-"), 300)
    return Ballot(label=label, option=order[number - 1], reason=reason or "It gave no reason.")
