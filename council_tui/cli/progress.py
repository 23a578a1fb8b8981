"""Waiting for work that this command started, and announcing its questions on stderr."""

import asyncio
import shlex
from contextlib import aclosing, suppress
from typing import TypeVar

from council_tui.cli.invocation import Invocation
from council_tui.cli.output import say
from council_tui.core import Council, DecisionRequest, Handle, Interaction, Run
from council_tui.core.domain.roles import ROLES

_T = TypeVar("_T")


async def attend(invocation: Invocation, council: Council, handle: Handle[_T]) -> _T:
    watcher = asyncio.create_task(_announce(invocation, council, handle.id))
    try:
        return await handle
    finally:
        watcher.cancel()
        await asyncio.wait([watcher])


def question_text(invocation: Invocation, id: str, who: str, asked: Interaction) -> str:
    """The question, and the command that answers it."""
    request = asked.request
    lines = [f"◆ The {who} asks: {request.headline}"]
    answer = "--kind tool_approval --scope once|persistent|reject"
    if isinstance(request, DecisionRequest):
        lines += [f"  {request.context}"] if request.context else []
        for number, each in enumerate(request.options, 1):
            lines.append(f"  {number}. " + ": ".join(filter(None, [each.label, each.description])))
        answer = "--kind decision --choice NUMBER"
    where = f" --cwd {shlex.quote(invocation.cwd)}" if invocation.cwd else ""
    return "\n".join([*lines, f"  Answer in the app, or: council respond {id}{where} {answer}"])


async def _announce(invocation: Invocation, council: Council, id: str) -> None:
    said: set[str] = set()
    async with aclosing(council.runs.watch()) as updates:
        async for update in updates:
            for run in update.runs:
                if id in (run.id, run.job_id) and (news := _news(invocation, run)) not in said:
                    said.add(news)
                    # A closed terminal is no reason to lose the result.
                    with suppress(OSError):
                        if news:
                            say(news, aside=True)


def _news(invocation: Invocation, run: Run) -> str:
    role = ROLES[run.role].short
    if run.pending_interaction:
        return question_text(invocation, run.id, role, run.pending_interaction)
    if not invocation.for_people or not run.live or run.phase == "preparing":
        return ""
    if run.phase == "checking":
        return "▶ Running the check"
    return f"▶ The {role} is at work on {run.model} ({run.id})"
