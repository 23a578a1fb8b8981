"""The commands on routing and money: inspect, compositions, feedback, reset and usage."""

from typing import Annotated, Literal

import typer

from council_tui.cli import output, suggestions, views
from council_tui.cli.invocation import Invocation
from council_tui.core import Council
from council_tui.core.domain.text import listing
from council_tui.core.jobs.inspect_reply import CompositionsView
from council_tui.render.usage import usage_blocks

commands = typer.Typer()


@commands.command()
def inspect(context: typer.Context) -> None:
    """Show the models, policy, limits and settings in force. Calls no model."""
    invocation: Invocation = context.obj
    found = invocation.call(lambda council: council.routing.inspect())
    output.reply(invocation, found, lambda: views.show_inspection(found))


@commands.command()
def compositions(context: typer.Context) -> None:
    """List the saved compositions."""
    invocation: Invocation = context.obj

    async def work(council: Council) -> CompositionsView:
        output.warn(council.setup.roster_warnings())
        return council.routing.compositions()

    saved = invocation.call(work)
    output.reply(invocation, saved, lambda: views.show_compositions(saved))


@commands.command()
def feedback(
    context: typer.Context,
    id: Annotated[
        str, typer.Argument(metavar="ID", autocompletion=suggestions.ids(lambda run: not run.live))
    ],
    verification: Annotated[
        Literal["passed", "failed"],
        typer.Option(case_sensitive=False, metavar="NAME", help="passed or failed."),
    ],
) -> None:
    """Tell routing whether an execution's work held up."""
    invocation: Invocation = context.obj
    reply = invocation.call(lambda council: council.runs.feedback(id, verification == "passed"))
    output.outcome(invocation, reply)


@commands.command()
def reset(
    context: typer.Context,
    scope: Annotated[str, typer.Argument(metavar="SCOPE", autocompletion=suggestions.scopes)],
) -> None:
    """Let models that are marked unavailable be tried again.

    SCOPE is '*', a provider or a provider/model.
    """
    invocation: Invocation = context.obj
    reply = invocation.call(lambda council: council.routing.reset(scope))
    said = f"No marker now holds back {listing(reply.cleared)}."
    if not reply.cleared:
        said = "Nothing is marked under that name. Give '*', a provider or a provider/model."
    output.reply(invocation, reply, lambda: output.say(said))


@commands.command()
def usage(
    context: typer.Context,
    days: Annotated[int, typer.Option(metavar="N", help="Cover this many days.")] = 30,
) -> None:
    """Show what was spent, by day, model and role."""
    invocation: Invocation = context.obj
    report = invocation.call(lambda council: council.spending.report(days))
    output.reply(invocation, report, lambda: output.show(usage_blocks(report)))
