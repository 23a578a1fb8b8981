"""A list to choose from."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual import events
from textual.message import Message

from council_tui.render.blocks import Block, Entry
from council_tui.render.cells import Line, Row, restyle
from council_tui.render.palette import Palette
from council_tui.tui.actions import bindings
from council_tui.tui.widgets.pane import Pane
from council_tui.tui.widgets.viewport import Position


class Menu(Pane, can_focus=True):
    """Its items are the entries that have a value. Other blocks are there to be read."""

    BINDINGS = bindings("Lists")

    @dataclass
    class Event(Message):
        menu: "Menu"
        value: str

        @property
        def control(self) -> "Menu":
            return self.menu

    class Highlighted(Event):
        """The user moved to an item."""

    class Chosen(Event):
        """The user opened an item."""

    def __init__(
        self,
        title: str | None = None,
        blocks: Sequence[Block] = (),
        *,
        id: str | None = None,
        opens: bool = True,
    ) -> None:
        """Unless it `opens` its items, it only holds a selection, and leaves Enter to others."""
        super().__init__(title, id=id)
        self.value: str | None = None
        self._opens = opens
        self._places: dict[str, int] = {}
        self.show(blocks)

    @property
    def values(self) -> list[str]:
        return list(self._places)

    def show(self, blocks: Sequence[Block]) -> None:
        if list(map(_content, blocks)) == list(map(_content, self.viewport.blocks)):
            return
        self._places = {
            block.value: index
            for index, block in enumerate(blocks)
            if isinstance(block, Entry) and block.value is not None
        }
        self.value = self.value if self.value in self._places else None
        super().show(blocks)

    def select(self, value: str | None) -> None:
        if value != self.value and (value is None or value in self._places):
            self.value = value
            self._reveal()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._opens or action != "choose"

    def action_move(self, steps: int) -> None:
        if values := self.values:
            at = values.index(self.value) + steps if self.value is not None else 0
            self._highlight(values[max(0, min(at, len(values) - 1))])

    def action_page(self, direction: int) -> None:
        self.action_move(direction * self.viewport.height)

    def action_end(self, direction: int) -> None:
        if values := self.values:
            self._highlight(values[-1 if direction > 0 else 0])

    def action_choose(self) -> None:
        if self.value is not None:
            self.post_message(self.Chosen(self, self.value))

    def on_focus(self) -> None:
        if self._opens and self.value is None:
            self.select(next(iter(self._places), None))

    def on_resize(self) -> None:
        self.call_next(self._reveal)

    def on_click(self, event: events.Click) -> None:
        place = self.place_of(event)
        block = self.viewport.blocks[place[0].block] if place else None
        if isinstance(block, Entry) and block.value is not None:
            self._highlight(block.value)
            if self._opens or event.chain > 1:
                self.action_choose()

    def decorate(self, position: Position, row: Row, palette: Palette) -> tuple[str, Line]:
        is_selected = self.value is not None and position.block == self._places[self.value]
        if not is_selected or (self._opens and not self.can_focus):
            return " ", row.segments
        lit = self.has_focus or not self._opens
        line = restyle(row.segments, palette.cursor) if lit else row.segments
        return " " if position.row else "›", line

    def _highlight(self, value: str) -> None:
        self.select(value)
        self.post_message(self.Highlighted(self, value))

    def _reveal(self) -> None:
        if self.value is not None:
            index = self._places[self.value]
            # The heading above the first item comes into view with it.
            above = 0 if self.value == next(iter(self._places)) else index
            for position in (
                Position(above, 0),
                self.viewport.step(Position(index, 1000), 0),
                Position(index, 0),
            ):
                self.viewport.reveal(position)
        self.redraw()


def _content(block: Block) -> object:
    if isinstance(block, Entry):
        return block.left, block.right, block.value, block.note
    return block.searchable
