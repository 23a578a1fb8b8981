"""Asking, before the first task, whether commands may run with what the sandbox leaves open."""

from collections.abc import Callable

from council_tui.render.blocks import Paragraph
from council_tui.tui.dialogs.choice import Choice, option
from council_tui.tui.state.context import Context


def ask_for_consent(context: Context, exposure: str, then: Callable[[], object]) -> None:
    async def go_on(agrees: bool) -> None:
        if agrees:
            await context.council.overview.agree_to_sandbox()
        then()

    def chosen(way: str | None) -> None:
        if way:
            context.attempt("Your consent was not saved", go_on(way == "agree"))

    options = [
        option("read", "Run no commands", "Experts can read, and none can write."),
        option("agree", "Run commands anyway", "You are not asked again on this machine."),
    ]
    question = Choice("Commands are not fully confined here", [Paragraph(exposure)], options)
    context.app.push_screen(question, chosen)
