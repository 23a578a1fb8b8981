"""Asking for a piece of text."""

from collections.abc import Sequence

from textual.app import ComposeResult

from council_tui.render.blocks import Block
from council_tui.tui.actions import bindings
from council_tui.tui.dialogs.dialog import Dialog
from council_tui.tui.widgets.editor import Editor
from council_tui.tui.widgets.pane import Pane


class Prompt(Dialog[str]):
    BINDINGS = bindings("Prompt")

    def __init__(self, heading: str, about: Sequence[Block], field: str, text: str = "") -> None:
        super().__init__(heading)
        self._about, self._editor = Pane(None, about, id="text"), Editor(field, text)

    def body(self) -> ComposeResult:
        yield self._about
        yield self._editor

    def action_confirm(self) -> None:
        self.close(self._editor.text.strip())
