"""The commands on the virtual model: router status, usage, accept and serve."""

import asyncio
import logging
from typing import Annotated, Literal

import typer

from council_tui.cli import output, suggestions
from council_tui.cli.invocation import Invocation
from council_tui.core import CouncilError
from council_tui.core.domain.record import Record
from council_tui.core.router.settings import SERVING_PORT

commands = typer.Typer()


class AcceptedReply(Record):
    accepted: str


@commands.command()
def router(
    context: typer.Context,
    action: Annotated[
        Literal["help", "status", "usage", "accept", "serve"],
        typer.Argument(metavar="[ACTION]", case_sensitive=False),
    ] = "help",
    execution: Annotated[
        str | None,
        typer.Option(
            "--exec",
            metavar="ID",
            autocompletion=suggestions.ids(),
            help="With usage: only this execution.",
        ),
    ] = None,
    port: Annotated[
        int, typer.Option(metavar="PORT", min=0, max=65535, help="With serve. 0 takes a free one.")
    ] = SERVING_PORT,
) -> None:
    """Look into jev/auto, which plans on a strong model and finishes on a cheap one.

    \b
    status  show its settings, and the files that they come from
    usage   count its classifier's calls
    accept  trust this project's .pi/jev-router.json, as it is now
    serve   offer it to other agents, as a Chat Completions endpoint on loopback
    """
    from council_tui.render.router import classifier_usage_blocks, router_blocks

    invocation: Invocation = context.obj
    if execution and action != "usage":
        raise CouncilError("--exec goes with `council router usage`.")
    if action == "status":
        status = invocation.call(lambda council: council.router.status(), recover=False)
        output.reply(invocation, status, lambda: output.show(router_blocks(status)))
    elif action == "usage":
        usage = invocation.call(lambda council: council.router.usage(execution), recover=False)
        output.reply(invocation, usage, lambda: output.show(classifier_usage_blocks(usage)))
    elif action == "accept":
        reply = AcceptedReply(accepted=str(invocation.council("cli").router.accept_project_file()))
        output.reply(invocation, reply, lambda: output.say(f"{reply.accepted} is now in force."))
    elif action == "serve":
        from council_tui.gateway.server import serve

        logging.basicConfig(format="%(message)s")
        logging.getLogger("council").setLevel(logging.INFO)
        asyncio.run(serve(invocation.council("cli"), port))
    else:
        output.say(context.get_help())
