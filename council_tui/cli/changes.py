"""The commands on a change: diff, merge, undo, discard, restore, verify and cleanup."""

import json
from typing import Annotated

import typer

from council_tui.cli import outcomes, output, streams, suggestions, views
from council_tui.cli.arguments import request_from
from council_tui.cli.invocation import Invocation
from council_tui.core import (
    Council,
    CouncilError,
    MergeRefusedError,
    MergeRequest,
    Run,
    VerifyRequest,
)
from council_tui.core.domain.changes import Fate
from council_tui.core.domain.record import Record

commands = typer.Typer()


def _id_among(offers: suggestions.Completer) -> object:
    return typer.Argument(metavar="ID", autocompletion=offers)


Ready = Annotated[str, _id_among(suggestions.changes("ready"))]


class PatchReply(Record):
    execution_id: str
    # Bytes that are not UTF-8 are replaced here. Without --json the patch is exact.
    patch: str


class FateReply(Record):
    execution_id: str
    status: Fate


@commands.command()
def diff(
    context: typer.Context,
    id: Annotated[str, _id_among(suggestions.changes("ready", "merged", "discarded"))],
) -> None:
    """Print a change. Piped, it is a git patch.

    ID is the execution that wrote it, or its job.
    """
    invocation: Invocation = context.obj
    if invocation.for_people:
        views.show_diff(invocation.call(lambda council: council.changes.diff(id)))
        return

    async def work(council: Council) -> tuple[str, bytes]:
        run = await council.changes.sync(id)
        return run.id, await council.changes.patch(run.id)

    writer, patch = invocation.call(work)
    if invocation.json:
        text = patch.decode(errors="replace")
        output.print_json(invocation, PatchReply(execution_id=writer, patch=text))
    else:
        streams.write(patch)


@commands.command()
def merge(
    context: typer.Context,
    id: Ready,
    no_commit: Annotated[bool, typer.Option("--no-commit", help="Stage it only.")] = False,
    message: Annotated[
        str | None, typer.Option("--message", "-m", metavar="TEXT", help="For the commit.")
    ] = None,
    skip_check: Annotated[bool, typer.Option("--skip-check", help="Merge unchecked.")] = False,
) -> None:
    """Land a change as one commit on the current branch.

    ID is the execution that wrote it, or its job. The check runs first, on the merged files.
    """
    invocation: Invocation = context.obj
    request = MergeRequest(commit=not no_commit, message=message, skip_check=skip_check)
    try:
        reply = invocation.call(lambda council: council.changes.merge(id, request))
    except MergeRefusedError as refusal:
        ways_on = {
            "conflict": invocation.command("follow-up", id, "--resolve-conflicts"),
            "check": f"{invocation.command('follow-up', id, 'TEXT')}\n"
            f"  {invocation.command('merge', id, '--skip-check')}",
        }
        if refusal.obstacle not in ways_on:
            raise
        raise CouncilError(f"{refusal}\n  {ways_on[refusal.obstacle]}") from None
    output.reply(invocation, reply, lambda: output.say(reply.message))


@commands.command()
def undo(
    context: typer.Context,
    id: Annotated[str | None, _id_among(suggestions.changes("merged"))] = None,
) -> None:
    """Take back a merge: by default the latest."""
    invocation: Invocation = context.obj
    reply = invocation.call(lambda council: council.changes.undo(id))
    output.reply(invocation, reply, lambda: output.say(reply.message))


@commands.command()
def discard(context: typer.Context, id: Ready) -> None:
    """Set a change aside."""
    run = context.obj.call(lambda council: council.changes.discard(id))
    way_back = context.obj.command("restore", run.id)
    _report(context.obj, run, f"Discarded. `{way_back}` brings it back.")


@commands.command()
def restore(
    context: typer.Context, id: Annotated[str, _id_among(suggestions.changes("discarded"))]
) -> None:
    """Bring back a discarded change."""
    run = context.obj.call(lambda council: council.changes.restore(id))
    _report(context.obj, run, "Restored. It is ready for review again.")


@commands.command()
def verify(
    context: typer.Context,
    command: Annotated[str, typer.Option(metavar="JSON", help='Such as ["pytest","-q"].')],
    execution_id: Annotated[
        str | None,
        typer.Option(
            "--exec", metavar="ID", autocompletion=suggestions.ids(), help="In its worktree."
        ),
    ] = None,
    workspace: Annotated[str | None, typer.Option(metavar="DIR", help="In this folder.")] = None,
    timeout_ms: Annotated[int, typer.Option(metavar="MS", help="Its time limit.")] = 120_000,
) -> None:
    """Run a command, with no shell, in a writer's worktree or in a workspace."""
    invocation: Invocation = context.obj
    try:
        words = json.loads(command)
    except (ValueError, RecursionError):
        words = None
    if not isinstance(words, list):
        raise CouncilError("""--command takes a JSON array, such as '["pytest","-q"]'.""")
    request = request_from(context, VerifyRequest, command=words)
    reply = invocation.call(lambda council: council.verify(request))
    ending = reply.message or f"Exit code {reply.exit_code}."
    said = "\n".join(filter(None, [reply.output_tail, ending]))
    output.reply(invocation, reply, lambda: output.say(said))


@commands.command()
def cleanup(context: typer.Context, id: Annotated[str, _id_among(suggestions.ids())]) -> None:
    """Remove an execution's worktree. Its change is kept."""
    outcomes.report(context.obj, context.obj.call(lambda council: council.cleanup(id)))


def _report(invocation: Invocation, run: Run, said: str) -> None:
    assert run.change
    reply = FateReply(execution_id=run.id, status=run.change.fate)
    output.reply(invocation, reply, lambda: output.say(said))
