"""A screen of panes side by side: as many as fit, around the focused one."""

from collections.abc import Sequence

from textual import events

from council_tui.render.blocks import Phrase
from council_tui.tui.pages.page import Page
from council_tui.tui.state.context import Context
from council_tui.tui.widgets.reader import Reader


class ColumnsPage(Page):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.current = self._first = 0

    @property
    def columns(self) -> Sequence[Reader]:
        raise NotImplementedError

    @property
    def narrowest(self) -> int:
        return 40

    def laid_out(self, more: Phrase) -> None:
        """`more` says how many are out of sight."""
        raise NotImplementedError

    def on_resize(self) -> None:
        self.lay_out()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget in self.columns:
            self.current = self.columns.index(event.widget)
            self.refresh_bindings()

    def action_turn(self, step: int) -> None:
        self.action_jump((self.current + step) % len(self.columns) + 1)

    def action_jump(self, number: int) -> None:
        if number <= len(self.columns):
            self.current = number - 1
            self.lay_out()
            self.set_focus(self.columns[self.current])

    def action_zoom(self) -> None:
        self.toggle_class("-zoomed")
        self.lay_out()

    def action_leave(self) -> None:
        super().action_leave()
        self.lay_out()

    def lay_out(self) -> None:
        count = len(self.columns)
        room = 1 if self.has_class("-zoomed") else max(1, self.app.size.width // self.narrowest)
        self._first = max(0, self.current - room + 1, min(self._first, self.current, count - room))
        for number, pane in enumerate(self.columns):
            pane.display = self._first <= number < self._first + room
        self.laid_out([(f"  ←→ {count - room} more" if count > room else "", "accent")])
