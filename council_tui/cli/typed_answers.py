"""Answering a question in the terminal of the command that is waiting on it."""

import asyncio
import os
import select
import sys
from contextlib import suppress

from pydantic import ValidationError

from council_tui.cli.output import say
from council_tui.core import Answer, Council, DecisionRequest, Interaction

_POLL_SECONDS = 0.1


def has_keyboard() -> bool:
    """A command in the background would be stopped if it read from its terminal."""
    with suppress(OSError, AttributeError):
        return sys.stderr.isatty() and os.tcgetpgrp(0) == os.getpgrp()
    return False


async def take_answer(council: Council, execution_id: str, asked: Interaction) -> None:
    """Until a typed line has answered it, or it has closed some other way."""
    import termios

    # What was typed before the question was shown is no answer to it.
    termios.tcflush(0, termios.TCIFLUSH)
    while council.runs.get(execution_id).pending_interaction == asked:
        if not (has_keyboard() and select.select([0], [], [], 0)[0]):
            await asyncio.sleep(_POLL_SECONDS)
        elif not (typed := os.read(0, 1 << 16)):
            return
        elif line := typed.decode(errors="replace").strip():
            try:
                reply = await council.runs.respond(execution_id, _answer(line, asked), asked.round)
            except ValidationError:
                say("That does not answer it. Try again.", aside=True)
            else:
                say(reply.message or "Answered.", aside=True)


def _answer(line: str, asked: Interaction) -> Answer:
    if not isinstance(request := asked.request, DecisionRequest):
        return Answer.model_validate({"kind": "tool_approval", "scope": line})
    # A number that is no option's is a slip, unless it is a sum of money.
    is_choice = request.label_for(line) or (line.isdigit() and not request.least_budget_usd)
    return (
        Answer(kind="decision", choice=line)
        if is_choice
        else Answer(kind="decision", other_text=line)
    )
