"""The search field of a transcript or a diff."""

from textual.widgets import Input

from council_tui.tui.actions import bindings
from council_tui.tui.widgets.reader import Reader


class Finder(Input):
    BINDINGS = bindings("Search")

    def __init__(self, reader: Reader) -> None:
        super().__init__(placeholder="Search", compact=True)
        self._reader, self.cursor_blink = reader, False

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        # In a transcript, the latest match is the likeliest to be wanted.
        self._look(-1 if self._reader.FOLLOWS else 1, onward=False)

    def action_find(self, direction: int) -> None:
        self._look(direction, onward=True)

    def action_close(self) -> None:
        self._reader.focus()

    def on_blur(self) -> None:
        if self.app.app_focus:
            self.remove()

    def _look(self, direction: int, *, onward: bool) -> None:
        found = self._reader.find(self.value, direction, onward=onward)
        self.set_class(not found, "-no-match")
        self.border_subtitle = "" if found else "no match"
