"""The command line's grammar."""

import json
from itertools import pairwise, takewhile
from typing import Annotated, Any

import typer
from typer.core import TyperGroup, TyperOption

from council_tui import __version__
from council_tui.cli import changes, staffing, supervising
from council_tui.cli.invocation import Invocation
from council_tui.core import CouncilError

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def _remember(context: typer.Context, flag: typer.CallbackParam, value: str | None) -> None:
    if value:
        setattr(context.obj, flag.name or "", value)


def _global(name: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(name, help=help, metavar=metavar, callback=_remember, expose_value=False)


@app.callback(invoke_without_command=True)
def start(
    context: typer.Context,
    json: Annotated[bool, _global("--json", "Print one line of JSON.")] = False,
    cwd: Annotated[str | None, _global("--cwd", "The project to work on.", "DIR")] = None,
    config: Annotated[str | None, _global("--config", "council-config.json.", "FILE")] = None,
    state: Annotated[str | None, _global("--state", "The workspace's state.json.", "FILE")] = None,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Staff a coding task with the cheapest models that can do it, then review and merge.

    With no command, open the app on the current repository.
    """
    if show_version:
        version(context)
        raise typer.Exit
    if context.invoked_subcommand is None:
        from council_tui.cli.launch import open_app

        open_app(context.obj)


@app.command()
def demo() -> None:
    """Open the app on a sample project, with scripted models."""
    from council_tui.cli.launch import open_demo

    open_demo()


for commands in (staffing.commands, supervising.commands, changes.commands):
    app.add_typer(commands)


@app.command()
def version(context: typer.Context) -> None:
    """Print the version."""
    print(json.dumps({"version": __version__}) if context.obj.json else __version__)


@app.command("help")
def usage(context: typer.Context) -> None:
    """Print this."""
    print(context.find_root().get_help())


def run(arguments: list[str]) -> None:
    group = typer.main.get_command(app)
    assert isinstance(group, TyperGroup)
    shared = [flag for flag in group.params if not flag.expose_value]
    for command in group.commands.values():
        command.params += shared
    _refuse_flags_as_values(group, arguments)
    try:
        code = group.main(arguments, "council", standalone_mode=False, obj=Invocation())
    except typer.TyperException as error:
        message = getattr(error, "format_message", error.__str__)()
        raise CouncilError(f"{message} See `council --help`.") from None
    if code:
        raise SystemExit(code)


def _refuse_flags_as_values(group: TyperGroup, arguments: list[str]) -> None:
    """Otherwise `--model --json` would quietly name a model."""
    flags = (flag for command in group.commands.values() for flag in command.params)
    valued = {
        name for f in flags if isinstance(f, TyperOption) and not f.is_flag for name in f.opts
    }
    for name, value in pairwise(takewhile(lambda word: word != "--", arguments)):
        if name in valued and value.startswith("--"):
            raise CouncilError(f"{name} needs a value. If it starts with --, write {name}=VALUE.")
