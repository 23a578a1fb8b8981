"""The commands on a change: diff, include, merge, undo, discard, restore, verify and cleanup."""

import asyncio
import json
import signal
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from typing import Annotated

import typer

from council_tui.cli import output, streams, suggestions, views
from council_tui.cli.invocation import Invocation
from council_tui.cli.usage_errors import request_from
from council_tui.core import (
    Council,
    CouncilError,
    Diff,
    LeftOut,
    MergeRefusedError,
    MergeReply,
    MergeRequest,
    Run,
    VerifyRequest,
)
from council_tui.core.domain.changes import Fate
from council_tui.core.domain.omissions import omissions
from council_tui.core.domain.record import Record
from council_tui.core.domain.text import clean

commands = typer.Typer()


def _id_among(offers: suggestions.Completer) -> object:
    return typer.Argument(metavar="ID", autocompletion=offers)


Ready = Annotated[str, _id_among(suggestions.changes("ready"))]
SkipHooks = Annotated[bool, typer.Option("--skip-hooks", help="Commit without running hooks.")]
RunEditedCode = Annotated[
    bool, typer.Option("--run-edited-code", help="Let git run hooks or filters an expert edited.")
]


class PatchReply(Record):
    execution_id: str
    # Bytes that are not UTF-8 are replaced here. Without --json the patch is exact.
    patch: str
    # As in `Change`.
    ignored: list[str] | None = None
    missing: list[str] | None = None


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

    async def work(council: Council) -> tuple[Run, Diff | bytes]:
        run, changes = await council.changes.sync(id), council.changes
        return run, await (changes.diff if invocation.for_people else changes.patch)(run.id)

    run, shown = invocation.call(work)
    assert run.change
    if isinstance(shown, Diff):
        views.show_diff(shown)
    elif invocation.json:
        text = shown.decode(errors="replace")
        ignored = run.change.ignored
        missing = run.change.missing
        reply = PatchReply(execution_id=run.id, patch=text, ignored=ignored, missing=missing)
        output.print_json(invocation, reply)
    else:
        streams.write(shown)
    output.warn(omissions(run.id, run.change))


@commands.command()
def include(
    context: typer.Context,
    id: Ready,
    paths: Annotated[list[str] | None, typer.Argument(metavar="[PATH]...")] = None,
    tests: Annotated[bool, typer.Option("--tests", help="Add the tester's tests.")] = False,
) -> None:
    """Add to a change the writer's files that git ignores, or the tester's tests.

    Each PATH is a file as `council diff` names it, or a folder of such files. With none, every
    ignored file is added. Naming a file that has gone from the worktree deletes it.
    """
    if paths or not tests:
        run = context.obj.call(lambda council: council.changes.include(id, paths or ()))
    if tests:
        run = context.obj.call(lambda council: council.changes.include_tests(id))
    proof = run.change.current_comparison if run.change else None
    _report(
        context.obj,
        run,
        f"Included. {proof.sentence if proof else 'Merging runs the check again.'}",
    )


@commands.command()
def merge(
    context: typer.Context,
    id: Ready,
    no_commit: Annotated[bool, typer.Option("--no-commit", help="Stage it only.")] = False,
    message: Annotated[
        str | None, typer.Option("--message", "-m", metavar="TEXT", help="For the commit.")
    ] = None,
    skip_check: Annotated[bool, typer.Option("--skip-check", help="Merge unchecked.")] = False,
    skip_hooks: SkipHooks = False,
    run_edited_code: RunEditedCode = False,
    leave_out: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="A file not to merge.")
    ] = None,
) -> None:
    """Land a change as one commit on the current branch.

    ID is the execution that wrote it, or its job. The check runs first, on the merged files.
    """
    invocation: Invocation = context.obj
    request = MergeRequest(
        commit=not no_commit,
        message=message,
        left_out=LeftOut(files=set(leave_out or ())),
        skip_check=skip_check,
        skip_hooks=skip_hooks,
        run_edited_code=run_edited_code,
    )
    again = ["merge", id, *["--no-commit"] * no_commit, *["--skip-check"] * skip_check]
    again += ["--skip-hooks"] * skip_hooks + ["--message", message or ""] * bool(message)
    again += [f"--leave-out={path}" for path in leave_out or ()]
    next_commands = {
        "conflict": [["follow-up", id, "--resolve-conflicts"]],
        "check": [["follow-up", id, "TEXT"], [*again, "--skip-check"]],
    }
    _merge_or_undo(
        invocation,
        lambda council: council.changes.merge(id, request, terminal=nullcontext),
        again,
        next_commands,
    )


@commands.command()
def undo(
    context: typer.Context,
    id: Annotated[str | None, _id_among(suggestions.changes("merged"))] = None,
    skip_hooks: SkipHooks = False,
    run_edited_code: RunEditedCode = False,
) -> None:
    """Take back a merge: by default the latest."""
    _merge_or_undo(
        context.obj,
        lambda council: council.changes.undo(
            id, skip_hooks=skip_hooks, run_edited_code=run_edited_code, terminal=nullcontext
        ),
        ["undo", id] if id else ["undo"],
        {},
    )


def _merge_or_undo(
    invocation: Invocation,
    work: Callable[[Council], Awaitable[MergeReply]],
    again: list[str],
    next_commands: dict[str, list[list[str]]],
) -> None:
    """Carry out a merge or an undo, whose command is `again`."""

    async def telling(council: Council) -> MergeReply:
        try:
            return await work(council)
        except asyncio.CancelledError:
            for note in await council.changes.recover():
                streams.aside(clean(note))
            raise

    try:
        reply = invocation.call(telling)
    except MergeRefusedError as refusal:
        if refusal.obstacle == "stopped":
            streams.aside(clean(f"\n{refusal}"))
            raise SystemExit(128 + signal.SIGINT) from None
        agreeing, without = [*again, "--run-edited-code"], refusal.files
        next_commands = next_commands | {
            "hook-consent": [[*again, "--skip-hooks"], agreeing],
            "consent": [[*again, *(f"--leave-out={path}" for path in without)], agreeing],
        }
        ways = [
            f"\n  {invocation.command(*words)}" for words in next_commands.get(refusal.obstacle, ())
        ]
        if not ways:
            raise
        raise CouncilError(f"{refusal}{''.join(ways)}") from None
    output.reply(invocation, reply, lambda: output.say(reply.message))


@commands.command()
def discard(context: typer.Context, id: Ready) -> None:
    """Set a change aside."""
    run = context.obj.call(lambda council: council.changes.discard(id))
    way_back = context.obj.command("restore", run.id)
    output.warn(omissions(run.id, run.change))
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
    output.outcome(context.obj, context.obj.call(lambda council: council.cleanup(id)))


def _report(invocation: Invocation, run: Run, said: str) -> None:
    assert run.change
    reply = FateReply(execution_id=run.id, status=run.change.fate)
    output.reply(invocation, reply, lambda: output.say(said))
