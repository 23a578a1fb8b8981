"""Deciding what becomes of a change. Each step says whether it happened."""

import asyncio
from collections.abc import Awaitable
from functools import partial

from council_tui.core import Diff, MergeRefusedError, MergeReply, MergeRequest, Run
from council_tui.core.domain.text import listing, plural
from council_tui.render.blocks import Paragraph
from council_tui.render.cells import displayable, revealed
from council_tui.tui.dialogs.choice import Choice, option
from council_tui.tui.review.follow_up import send_back
from council_tui.tui.review.merge_dialog import MergeDialog
from council_tui.tui.review.shell import suspended_for_git
from council_tui.tui.state.context import Context

# No file has these names.
_ALL_IGNORED, _BLIND_TESTS = "/", "/tests"


async def merge(context: Context, run: Run, reviewed: Diff) -> bool:
    """True if the change was merged or sent back."""
    dialog, draft = MergeDialog(context, run), context.draft_of(run)
    way = await context.app.push_screen_wait(dialog)
    check = dialog.rehearsal.check if dialog.rehearsal else None
    if way == "send back":
        report = context.council.runs.failure_report(check, reviewed, draft.left_out)
        report = displayable(report).strip()
        draft.instructions = f"{draft.instructions}\n\n{report}".strip()
        try:
            return await send_back(context, run)
        finally:
            # Unsent, it would go with the next follow-up, by when it may be untrue.
            draft.instructions = draft.instructions.replace(report, "").strip()
    if way == "resolve":
        return await send_back(context, run, resolve=True)
    if way is None or dialog.rehearsal is None:
        return False
    request = MergeRequest(
        commit=way == "commit",
        message=draft.message,
        left_out=draft.left_out.model_copy(deep=True),
        skip_check=check is not None and check.bars_a_merge,
        reviewed=reviewed.snapshot,
        branch=dialog.rehearsal.branch or "HEAD",
    )
    changes, terminal = context.council.changes, partial(suspended_for_git, context)
    while True:
        try:
            reply = await _run_stoppably(context, changes.merge(run.id, request, terminal=terminal))
            break
        except MergeRefusedError as refusal:
            way = await _ask_consent(context, refusal)
            if not way:
                return False
            request.skip_hooks |= way == "skip"
            request.run_edited_code = way == "run"
            request.left_out.files |= set(refusal.files if way == "leave out" else ())
    if reply:
        context.last_decided = run.id
        context.app.notify(f"{reply.message} u takes it back.")
    return reply is not None


async def _run_stoppably(context: Context, work: Awaitable[MergeReply]) -> MergeReply | None:
    """None if the user has stopped it, and has been told how it ended."""
    app, task = context.app, asyncio.ensure_future(work)
    working = "This is taking a while. Ctrl+C stops it."
    if_slow = app.set_timer(1, lambda: None if context.is_suspended else app.notify(working))
    context.merge_task = task
    try:
        return await task
    except asyncio.CancelledError:
        if (own := asyncio.current_task()) and own.cancelling():
            raise
        notes = await context.council.changes.recover()
        app.notify(" ".join(notes) or "It was stopped. Council has changed nothing.")
        return None
    finally:
        context.merge_task = None
        if_slow.stop()


async def _ask_consent(context: Context, refusal: MergeRefusedError) -> str | None:
    """Any other refusal is raised again."""
    without = {
        "hook-consent": option("skip", "Commit without running any hook"),
        "consent": option("leave out", f"Leave out {listing(refusal.files, 2)}"),
    }
    if refusal.obstacle not in without:
        raise refusal
    options = [option("", "Go back"), without[refusal.obstacle], option("run", "Run it, as you")]
    text = [Paragraph(context.explain(refusal))]
    return await context.app.push_screen_wait(Choice("Run the edited code?", text, options))


async def discard(context: Context, run: Run) -> bool:
    text = [Paragraph(run.title, "strong"), Paragraph("You can restore it from history.")]
    options = [option("yes", "Discard it"), option("", "Keep it")]
    if not await context.app.push_screen_wait(Choice("Discard this change?", text, options)):
        return False
    await context.council.changes.discard(run.id)
    context.last_decided = run.id
    context.app.notify("Discarded. u restores it, and so can history.")
    return True


async def undo(context: Context, id: str) -> None:
    """Of that execution's merge or discard."""
    change = context.council.runs.get(id).change
    if change and change.fate == "discarded":
        await context.council.changes.restore(id)
        context.app.notify("Restored. It is ready for review again.")
    else:
        take_back = partial(
            context.council.changes.undo, id, terminal=partial(suspended_for_git, context)
        )
        try:
            reply = await _run_stoppably(context, take_back())
        except MergeRefusedError as refusal:
            way = await _ask_consent(context, refusal)
            chosen = partial(take_back, skip_hooks=way == "skip", run_edited_code=way == "run")
            reply = await _run_stoppably(context, chosen()) if way else None
        if reply is None:
            return
        context.app.notify(reply.message)
    if context.last_decided == id:
        context.last_decided = None


async def include(context: Context, run: Run) -> None:
    assert run.change
    ignored, missing = run.change.ignored or [], run.change.missing or []
    options = [option(_ALL_IGNORED, f"Add all {plural(len(ignored), 'ignored file')}")]
    options *= len(ignored) > 1
    options += [option(name, f"Add {revealed(name)}") for name in ignored]
    options += [option(name, f"Delete {revealed(name)}") for name in missing]
    if (blind := run.change.current_blind) and blind.passed:
        options.append(option(_BLIND_TESTS, "Add the tester's tests", listing(blind.passed, 4)))
    text = [Paragraph("It joins the diff, and the check runs again before any merge.")]
    chosen = await context.app.push_screen_wait(Choice("Include in the change", text, options))
    if chosen == _BLIND_TESTS:
        context.app.notify("Adding them, and running the check…")
        await context.council.changes.include_tests(run.id)
    elif chosen:
        await context.council.changes.include(run.id, [] if chosen == _ALL_IGNORED else [chosen])
