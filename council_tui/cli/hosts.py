"""The commands that set another agent up and keep it informed: install and notices."""

from contextlib import aclosing
from typing import Annotated, Literal

import typer

from council_tui.cli import output, suggestions
from council_tui.cli.invocation import Invocation
from council_tui.core import Council, CouncilError
from council_tui.core.domain.record import Record
from council_tui.core.router.settings import SERVING_PORT

commands = typer.Typer()


class InstallReply(Record):
    host: str
    status: Literal["installed", "removed", "planned"]
    steps: list[str]


@commands.command()
def install(
    context: typer.Context,
    host: Annotated[
        Literal["codex", "pi", "claude"], typer.Argument(metavar="HOST", case_sensitive=False)
    ],
    remove: Annotated[bool, typer.Option("--remove", help="Take it out again.")] = False,
    router: Annotated[
        bool | None, typer.Option("--router/--no-router", help="For pi: add jev/auto as a model.")
    ] = None,
    port: Annotated[
        int, typer.Option(metavar="PORT", min=1, max=65535, help="That of `router serve`.")
    ] = SERVING_PORT,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the steps.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Give another agent Council's tools and skill.

    HOST is codex, pi or claude. The steps are shown first.
    """
    from council_tui.mcp.hosts.installer import Installer
    from council_tui.mcp.hosts.packages import package_for, with_router

    invocation: Invocation = context.obj
    council = invocation.council("cli")
    package = package_for(
        host, council.data_directory, list if remove else council.setup.roster_variables
    )
    if router and host != "pi":
        raise CouncilError("--router is for pi. Point any other client at `council router serve`.")
    if host == "pi" and not remove and router is not False:
        status = invocation.call(lambda each: each.router.status(), recover=False)
        offer = f"Also add {status.model} to Pi's models?"
        if router or (status.on_roster and not (yes or dry_run) and output.agrees(offer)):
            package = with_router(package, status, council.router.key_file(), port)
        elif status.on_roster:
            output.warn([f"--router would also add {status.model} to Pi's models."])
    installer = Installer(package, council.changes.shell_environment())
    reply = InstallReply(host=host, status="planned", steps=installer.steps(remove=remove))
    output.say("\n  ".join(["This will:", *reply.steps]), aside=True)
    output.warn([] if remove else package.notes)
    said = "Nothing was changed."
    if not dry_run:
        if not (yes or output.agrees("Go ahead?", unattended=True)):
            raise CouncilError(said)
        (installer.remove if remove else installer.install)()
        reply.status = "removed" if remove else "installed"
        said = f"Council is {reply.status}. Start {package.name} again for that to take effect."
    output.reply(invocation, reply, lambda: output.say(said))


@commands.command()
def notices(
    context: typer.Context,
    ids: Annotated[list[str], typer.Argument(metavar="ID", autocompletion=suggestions.ids())],
) -> None:
    """Print a line of JSON whenever one of these executions asks, struggles or ends."""
    invocation: Invocation = context.obj
    invocation.json = True

    async def follow(council: Council) -> None:
        async with aclosing(council.runs.notices(ids)) as feed:
            async for notice in feed:
                output.print_json(invocation, notice)

    invocation.call(follow, recover=False)
