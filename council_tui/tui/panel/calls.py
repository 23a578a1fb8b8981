"""Starting the panel's calls, and following them."""

import asyncio
from collections.abc import Awaitable, Callable

from council_tui.core import (
    Debate,
    DebateRequest,
    DecisionRequest,
    Diff,
    PanelProgress,
    Poll,
    Run,
    SecretMaterialError,
)
from council_tui.core.domain.text import plural
from council_tui.render.blocks import Entry, Paragraph
from council_tui.tui.dialogs.choice import Choice, option
from council_tui.tui.state.context import Context
from council_tui.tui.state.panel_state import OpenDebate, Vote

Call = Callable[[Callable[[PanelProgress], None]], Awaitable[Debate]]


def carry_on(context: Context, opened: OpenDebate, call: Call) -> asyncio.Future[None]:
    """The future ends as the first request is sent, or with the refusal that came instead."""
    begun = asyncio.get_running_loop().create_future()

    def watch(progress: PanelProgress) -> None:
        opened.debate, opened.progress = progress.debate, progress
        if not begun.done():
            begun.set_result(None)
            context.announce()

    async def work() -> None:
        try:
            opened.debate = await call(watch)
            for warning in opened.debate.warnings:
                context.app.notify(warning, severity="warning")
            if opened.progress and not opened.is_shown:
                context.app.bell()
                context.app.notify(
                    f"The panel has answered: {opened.debate.title[:60]}  P opens it."
                )
        except Exception as error:
            if begun.done():
                raise
            begun.set_exception(error)
        finally:
            opened.call = opened.progress = None
            if not begun.done():
                begun.set_result(None)
            context.announce()

    opened.call = context.attempt("The panel stopped", work())
    return begun


async def begin(
    context: Context, request: DebateRequest, subject: object = None
) -> OpenDebate | None:
    """None if the user chose not to send what looks secret."""
    opened = OpenDebate(budget_usd=request.budget_usd, subject=subject)
    try:
        await carry_on(context, opened, lambda watch: context.council.panel.debate(request, watch))
    except SecretMaterialError as error:
        text = [Paragraph(context.explain(error), "plain", "!", "warning")]
        options = [option("", "Do not send it"), option("yes", "Send it to every member")]
        if not await context.app.push_screen_wait(Choice("This may be secret", text, options)):
            return None
        return await begin(context, request.model_copy(update={"allow_secrets": True}), subject)
    context.panel.debates.append(opened)
    return opened


def show(context: Context, opened: OpenDebate | None) -> None:
    from council_tui.tui.panel.screen import DebateScreen

    if opened and opened.debate:
        context.app.push_screen(DebateScreen(context, opened))


async def review(context: Context, run: Run, diff: Diff) -> None:
    subject = run.id, diff.snapshot
    earlier = (each for each in context.panel.debates if each.subject == subject)
    known = next((each for each in earlier if each.call or each.has_an_answer), None)
    request = await context.council.panel.review_request(run.task, diff)
    show(context, known or await begin(context, request, subject))


async def choose_earlier(context: Context) -> None:
    here = {each.debate.id: each for each in context.panel.debates if each.debate}
    kept = {each.id: each for each in await context.council.panel.recent()}
    debates = {id: each.debate for id, each in here.items() if each.debate} | kept
    entries = [
        Entry(
            [(debate.title, "plain")],
            [
                ("● at work", "accent")
                if id in here and here[id].call
                else (_facts(debate), "muted")
            ],
            id,
        )
        for id, debate in sorted(debates.items(), reverse=True)
    ]
    none = [] if entries else [Paragraph("There are none yet. p asks the panel.")]
    if id := await context.app.push_screen_wait(Choice("Debates", none, entries)):
        if (opened := here.get(id)) is None:
            context.panel.debates.append(opened := OpenDebate())
        if not opened.call and id in kept:
            opened.debate = await context.council.panel.get(id)
        show(context, opened)


def start_vote(context: Context, key: object, run: Run, asked: DecisionRequest) -> None:
    vote = context.panel.votes[key] = Vote()

    def watch(poll: Poll) -> None:
        vote.poll = poll
        context.announce()

    async def work() -> None:
        try:
            await context.council.panel.vote(run.task, asked, watcher=watch)
        finally:
            vote.is_open = False
            context.announce()

    vote.call = context.attempt("The panel cannot vote", work())


def _facts(debate: Debate) -> str:
    return f"{debate.started_at.astimezone():%b %d} · {plural(len(debate.rounds), 'round')}"
