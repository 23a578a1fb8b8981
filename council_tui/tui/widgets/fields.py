"""Fields to type in, and reading a budget from one."""

from textual import events
from textual.actions import SkipAction
from textual.widgets import Input, TextArea

from council_tui.core import CouncilError
from council_tui.core.domain.config import dollars_in
from council_tui.render.cells import displayable
from council_tui.tui.actions import bindings


class Editor(TextArea):
    """Any length of text. Enter is left to the dialog, as in a chat, except in a `document`."""

    BINDINGS = bindings("Text")

    def __init__(
        self, title: str, text: str = "", *, placeholder: str = "", document: bool = False
    ) -> None:
        super().__init__(displayable(text), placeholder=placeholder, highlight_cursor_line=False)
        self.border_title, self.cursor_blink, self._is_document = title, False, document

    def on_mount(self) -> None:
        if not self._is_document:
            self.move_cursor(self.document.end)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (self._is_document and action == "new_line")

    def action_new_line(self) -> None:
        self.insert("\n")

    async def _on_key(self, event: events.Key) -> None:
        if event.key == "enter" and not self._is_document:
            event.prevent_default()


class Field(Input):
    """One line of text. Enter is left to the dialog."""

    def __init__(self, title: str, text: str = "", placeholder: str = "") -> None:
        super().__init__(text, placeholder)
        self.border_title, self.cursor_blink = title, False

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "submit"

    def action_copy(self) -> None:
        """Focus selects the whole text, so the selection is dropped for the next ctrl+c to quit."""
        if self.password:
            raise SkipAction
        super().action_copy()
        self.action_end()


def budget_in(text: str) -> float | None:
    dollars = dollars_in(text)
    if text.strip() and dollars is None:
        raise CouncilError("The budget is an amount in dollars, such as 2.50, or empty.")
    return dollars
