"""Putting an expert's question to members, who see neither each other nor the same order."""

import asyncio
import random
from collections.abc import Callable, Sequence

from council_tui.core.domain.conversation import Conversation, UserMessage
from council_tui.core.domain.interactions import DecisionRequest
from council_tui.core.domain.token_cost import total_cost
from council_tui.core.panel.ballots import Ballot, Poll, ballot_paper, read_ballot
from council_tui.core.panel.debate import Statement
from council_tui.core.panel.member_calls import MemberCalls
from council_tui.core.providers.roster.members import Member
from council_tui.core.store.shield import to_completion


async def take_vote(
    calls: MemberCalls,
    members: Sequence[Member],
    task: str,
    asked: DecisionRequest,
    watcher: Callable[[Poll], None],
) -> Poll:
    poll, count = Poll(ballots=[], cost_usd=0), len(asked.options)
    shuffled = random.sample(range(count), count)

    async def vote(member: Member, turn: int) -> None:
        # Rotated, so that a liking for the first place cannot favour one option.
        order = [shuffled[(turn + place) % count] for place in range(count)]
        said, paper = Statement(letter=""), UserMessage(ballot_paper(task, asked, order))
        await calls.ask(member, Conversation(messages=[paper]), said, lambda _: None)
        failed = Ballot(label=member.label, reason=said.failure or "")
        poll.ballots.append(read_ballot(member.label, said.text, order) if said.text else failed)
        costs = poll.cost_usd, said.cost_usd
        poll.cost_usd = total_cost(costs)
        watcher(poll)

    await calls.begin_round(members)
    try:
        async with asyncio.TaskGroup() as group:
            for turn, member in enumerate(members):
                group.create_task(vote(member, turn))
    finally:
        await to_completion(calls.end_round)
    return poll
