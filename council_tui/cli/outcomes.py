"""Saying in a line what came of a command."""

from council_tui.cli.invocation import Invocation
from council_tui.cli.output import reply, say
from council_tui.core import AbortReply, CleanupReply, FeedbackReply, RespondReply, SteerReply

_OUTCOMES = {
    "resolved": "Answered.",
    "no-pending": "It has no open question.",
    "kind-mismatch": "That does not answer it.",
    "not-found": "There is no such execution. `council status` lists them.",
    "abort-requested": "Aborting. Its work so far is kept.",
    "already-finished": "It has already finished.",
    "queued": "Sent. It reads this before its next step.",
    "recorded": "Recorded. Routing will take it into account.",
    "running": "It is still running.",
    "cleaned": "Its worktree is gone. Any change is kept.",
    "not-required": "It had no worktree.",
    "failed": "Its worktree was kept.",
}


def report(
    invocation: Invocation,
    data: RespondReply | SteerReply | AbortReply | FeedbackReply | CleanupReply,
) -> None:
    detail = None if isinstance(data, SteerReply | AbortReply) else data.message
    reply(invocation, data, lambda: say(" ".join(filter(None, [_OUTCOMES[data.status], detail]))))
