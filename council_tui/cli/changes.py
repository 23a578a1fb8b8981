"""The commands on a change: diff, merge, undo, discard and restore."""

import sys
from typing import Annotated

import typer

from council_tui.cli import output, views
from council_tui.cli.invocation import Invocation
from council_tui.core import MergeRequest, Run
from council_tui.core.domain.changes import Fate
from council_tui.core.domain.record import Record

commands = typer.Typer()

Id = Annotated[str, typer.Argument(metavar="ID", help="A job, or the execution that wrote it.")]


class PatchReply(Record):
    id: str
    # Bytes that are not UTF-8 are replaced here. Without --json the patch is exact.
    patch: str


class FateReply(Record):
    execution_id: str
    status: Fate


@commands.command()
def diff(context: typer.Context, id: Id) -> None:
    """Print a change. Piped, it is a git patch."""
    invocation: Invocation = context.obj
    if invocation.for_people:
        views.show_diff(invocation.call(lambda council: council.changes.diff(id)))
        return
    patch = invocation.call(lambda council: council.changes.patch(id))
    if invocation.json:
        output.reply(invocation, PatchReply(id=id, patch=patch.decode(errors="replace")), print)
    else:
        sys.stdout.buffer.write(patch)


@commands.command()
def merge(
    context: typer.Context,
    id: Id,
    no_commit: Annotated[bool, typer.Option("--no-commit", help="Stage it only.")] = False,
    message: Annotated[str | None, typer.Option("--message", "-m", help="For the commit.")] = None,
    skip_check: Annotated[bool, typer.Option("--skip-check", help="Merge unchecked.")] = False,
) -> None:
    """Check a change against the current branch, and land it as one commit."""
    invocation: Invocation = context.obj
    request = MergeRequest(commit=not no_commit, message=message, skip_check=skip_check)
    reply = invocation.call(lambda council: council.changes.merge(id, request))
    output.reply(invocation, reply, lambda: output.say(reply.message))


@commands.command()
def undo(
    context: typer.Context, id: Annotated[str | None, typer.Argument(metavar="[ID]")] = None
) -> None:
    """Take back a merge: by default the latest."""
    invocation: Invocation = context.obj
    reply = invocation.call(lambda council: council.changes.undo(id))
    output.reply(invocation, reply, lambda: output.say(reply.message))


@commands.command()
def discard(context: typer.Context, id: Id) -> None:
    """Set a change aside."""
    run = context.obj.call(lambda council: council.changes.discard(id))
    _report(context.obj, run, f"Discarded. `council restore {run.id}` brings it back.")


@commands.command()
def restore(context: typer.Context, id: Id) -> None:
    """Bring back a discarded change."""
    run = context.obj.call(lambda council: council.changes.restore(id))
    _report(context.obj, run, "Restored. It is ready for review again.")


def _report(invocation: Invocation, run: Run, said: str) -> None:
    assert run.change
    reply = FateReply(execution_id=run.id, status=run.change.fate)
    output.reply(invocation, reply, lambda: output.say(said))
