"""Deciding what becomes of a change. Each step says whether it happened."""

from council_tui.core import Diff, MergeRequest, Run
from council_tui.core.experts.briefing import check_report
from council_tui.render.blocks import Paragraph
from council_tui.tui.context import Context
from council_tui.tui.dialogs.choice import Choice, option
from council_tui.tui.dialogs.follow_up import FollowUpDialog
from council_tui.tui.dialogs.merge import MergeDialog


async def merge(context: Context, run: Run, reviewed: Diff) -> bool:
    """True if the change was merged or sent back."""
    dialog, draft = MergeDialog(context, run), context.review_drafts[run.id]
    way = await context.app.push_screen_wait(dialog)
    check = dialog.rehearsal.check if dialog.rehearsal else None
    if way == "send back" and check and (report := check_report(check)) not in draft.instructions:
        draft.instructions = f"{draft.instructions}\n\n{report}".strip()
    if way in ("send back", "resolve"):
        return await send_back(context, run, resolve=way == "resolve")
    if way is None:
        return False
    request = MergeRequest(
        commit=way == "commit",
        message=draft.message,
        left_out=draft.left_out.model_copy(deep=True),
        skip_check=check is not None and check.status == "failed",
        reviewed=reviewed.snapshot,
    )
    reply = await context.council.changes.merge(run.id, request)
    context.app.notify(f"{reply.message} u takes it back.")
    return True


async def send_back(context: Context, run: Run, *, resolve: bool = False) -> bool:
    dialog = FollowUpDialog(context, run, await context.council.roster(), resolve=resolve)
    return await context.app.push_screen_wait(dialog) is not None


async def discard(context: Context, run: Run) -> bool:
    text = [Paragraph(run.title, "strong"), Paragraph("You can restore it from history.")]
    options = [option("yes", "Discard it"), option("", "Keep it")]
    if not await context.app.push_screen_wait(Choice("Discard this change?", text, options)):
        return False
    await context.council.changes.discard(run.id)
    context.app.notify("Discarded. History (h) can restore it.")
    return True


async def undo(context: Context, run: Run | None = None) -> None:
    """Of `run`'s merge or discard, or else of the latest merge."""
    if run and run.change and run.change.fate == "discarded":
        await context.council.changes.restore(run.id)
        context.app.notify("Restored. It is ready for review again.")
    else:
        context.app.notify((await context.council.changes.undo(run.id if run else None)).message)
