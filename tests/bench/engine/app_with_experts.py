"""The `council` app, with experts at work in its own process."""

import asyncio
import sys

from council_tui import cli
from council_tui.core import Assignment
from council_tui.tui.app import CouncilApp

role, model, count = sys.argv[1:]
welcome = CouncilApp._welcome


async def welcome_and_delegate(app):
    await welcome(app)
    await asyncio.sleep(0.5)
    task = Assignment(role=role, task="Read the files.", model=f"bench/{model}")
    await asyncio.gather(*(app.context.council.delegate(task) for _ in range(int(count))))


CouncilApp._welcome, sys.argv[1:] = welcome_and_delegate, []
cli.main()
