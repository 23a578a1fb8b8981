"""The command that says what is wrong: doctor."""

from typing import Annotated

import typer

from council_tui.cli import output
from council_tui.cli.invocation import Invocation

commands = typer.Typer()


@commands.command()
def doctor(
    context: typer.Context,
    endpoints: Annotated[
        bool, typer.Option("--endpoints", help="Also ask each endpoint for its list of models.")
    ] = False,
) -> None:
    """Check git, the sandbox, this workspace and the configuration.

    Each finding says how to fix it. Nothing is written, no tokens are spent, and the exit code is
    1 if something is broken.
    """
    invocation: Invocation = context.obj
    if endpoints and invocation.for_people:
        output.say("Asking each endpoint for its models…", aside=True)
    diagnosis = invocation.call(lambda council: council.doctor(endpoints=endpoints), recover=False)

    def show() -> None:
        from council_tui.render.diagnosis import diagnosis_blocks

        output.show(diagnosis_blocks(diagnosis))

    output.reply(invocation, diagnosis, show)
    if diagnosis.status == "broken":
        raise typer.Exit(1)
