"""Asking, before the first task, whether commands may run with what the sandbox leaves open."""

from collections.abc import Callable

from council_tui.render.blocks import Paragraph
from council_tui.tui.dialogs.choice import Choice, option
from council_tui.tui.state.context import Context


class SandboxConsent:
    """Asks once for a task: before it is typed or, if the need is found later, as it starts."""

    def __init__(self, context: Context) -> None:
        self._context, self._has_asked = context, False

    def holds_up(self, exposure: str | None, retry: Callable[[], object]) -> bool:
        """Whether the user is being asked. Either answer calls `retry`, and Escape does not."""
        if self._has_asked or not exposure:
            return False
        self._has_asked = True

        async def go_on(agrees: bool) -> None:
            if agrees:
                await self._context.council.overview.agree_to_sandbox()
            retry()

        def chosen(way: str | None) -> None:
            if way:
                self._context.attempt("Your consent was not saved", go_on(way == "agree"))

        options = [
            option("read", "Run no commands", "Experts can read, and none can write."),
            option("agree", "Run commands anyway", "You are not asked again on this machine."),
        ]
        question = Choice("Commands are not fully confined here", [Paragraph(exposure)], options)
        self._context.app.push_screen(question, chosen)
        return True
