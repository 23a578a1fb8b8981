"""A pane with a cursor, to search, select, copy and fold in."""

import re
from collections.abc import Sequence
from itertools import chain

from textual import events
from textual.widgets import Input

from council_tui.render.blocks import Block, Shaded
from council_tui.render.cells import Line, Row, index_at, restyle, text_of
from council_tui.render.palette import Palette
from council_tui.tui.actions import bindings
from council_tui.tui.widgets.pane import Pane
from council_tui.tui.widgets.viewport import Position

# A row, and a cell in it.
Point = tuple[Position, int]
_FAR = 1 << 20


class Reader(Pane, can_focus=True):
    BINDINGS = bindings("Transcripts and diffs")
    # Whether it stays at its end, as text is added, until the user looks elsewhere.
    FOLLOWS = False

    def __init__(
        self, title: str | None = None, blocks: Sequence[Block] = (), *, id: str | None = None
    ) -> None:
        super().__init__(title, blocks, id=id)
        self.cursor: Position | None = None
        self.viewport.top = None if self.FOLLOWS else Position(0, 0)
        self._mark: Position | None = None
        self._dragged: tuple[Point, Point] | None = None
        self._pressed: Point | None = None
        self._pattern: re.Pattern[str] | None = None

    @property
    def block(self) -> Block | None:
        """The one under the cursor."""
        blocks = self.viewport.blocks
        return blocks[min(self.cursor.block, len(blocks) - 1)] if self.cursor and blocks else None

    def go_to(self, position: Position) -> None:
        self.cursor, self._dragged = self.viewport.step(position, 0), None
        self.viewport.reveal(self.cursor)
        self.redraw()

    def find(self, query: str, direction: int, *, onward: bool) -> bool:
        """Go to the nearest match, around the end if need be. `onward` skips the cursor's row."""
        self._pattern = pattern = re.compile(re.escape(query), re.I) if query else None
        self.redraw()
        if pattern is None or not (blocks := self.viewport.blocks):
            return True
        here = self.here()
        start = (here.block + direction) % len(blocks)
        others = ((start + direction * step) % len(blocks) for step in range(len(blocks)))
        for turn, index in enumerate(chain([here.block], others)):
            if not pattern.search(blocks[index].searchable):
                continue
            rows = self._matching_rows(index, pattern)[::direction]
            ahead = [row for row in rows if turn or (row - here.row) * direction >= onward]
            if ahead or not onward:
                self.go_to(Position(index, ahead[0] if ahead else rows[-1]))
                return True
        return False

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "release":
            looking_back = self.FOLLOWS and self.viewport.top is not None
            return bool(self._selection() or self._pattern or looking_back)
        if action == "copy_selection":
            return bool(self._selection())
        if action == "copy":
            return bool(self.cursor or self._selection())
        return action != "fold" or isinstance(self.block, Shaded)

    def action_move(self, rows: int) -> None:
        here = self.here()
        if self.FOLLOWS and rows > 0 and here == self.viewport.last and self._mark is None:
            self.action_last()
        else:
            self.go_to(self.viewport.step(here, rows if here == self.cursor else 0))

    def action_page(self, direction: int) -> None:
        rows, self.cursor = direction * (self.viewport.height - 1), self.here()
        target = self.viewport.step(self.cursor, rows)
        self.viewport.scroll(rows)
        if direction > 0 and target == self.viewport.last:
            self.action_last()
        else:
            self.go_to(target)

    def action_first(self) -> None:
        self.go_to(Position(0, 0))

    def action_last(self) -> None:
        self.go_to(self.viewport.last)
        if self.FOLLOWS and self._mark is None:
            self.cursor = self.viewport.top = None

    def action_release(self) -> None:
        if not (self._selection() or self._pattern):
            self.action_last()
        self._mark = self._dragged = self._pattern = None
        self.redraw()
        self.refresh_bindings()

    def action_mark(self) -> None:
        self.go_to(self.here())
        self._mark = None if self._mark else self.cursor

    def action_copy(self) -> None:
        index = self.here().block
        whole = (Position(index, 0), 0), (Position(index, _FAR), _FAR)
        self.app.copy_to_clipboard(self._text_between(*(self._selection() or whole)))
        self._mark = self._dragged = None
        self.redraw()

    def action_copy_selection(self) -> None:
        self.action_copy()

    def action_fold(self) -> None:
        if isinstance(block := self.block, Shaded) and self.cursor:
            block.unfolded = not block.unfolded
            self.viewport.reveal(self.viewport.step(Position(self.cursor.block, _FAR), 0))
            self.go_to(Position(self.cursor.block, 0))

    def action_fold_all(self) -> None:
        foldable = [block for block in self.viewport.blocks if isinstance(block, Shaded)]
        unfolded = not all(block.unfolded for block in foldable)
        for block in foldable:
            block.unfolded = unfolded
        self.redraw()

    async def action_search(self) -> None:

        field = SearchField(self)
        await self.screen.mount(field, before="KeyBar")
        field.focus()

    def scroll_rows(self, rows: int) -> None:
        super().scroll_rows(rows)
        shown = self.viewport.visible()
        if self.FOLLOWS and shown and shown[-1][0] == self.viewport.last and not self._selection():
            self.action_last()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._pressed = self.place_of(event)
        self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._pressed and (place := self.place_of(event)) and place != self._pressed:
            beyond = (event.y >= self.outer_size.height - 1) - (event.y <= 0)
            self.go_to(self.viewport.step(place[0], beyond))
            self._mark, self._dragged = None, (self._pressed, place)

    def on_mouse_up(self) -> None:
        pressed, self._pressed = self._pressed, None
        self.release_mouse()
        if self._dragged and self._dragged[0] == pressed:
            self.app.copy_to_clipboard(self._text_between(*sorted(self._dragged)))
        elif pressed:
            self.clicked(*pressed)

    def clicked(self, position: Position, cell: int) -> None:
        """A click that only focuses a live transcript must not stop it following."""
        on_heading = position.row == 0 and isinstance(self.viewport.blocks[position.block], Shaded)
        if on_heading or self.viewport.top is not None:
            self.go_to(position)
        if on_heading:
            self.action_fold()

    def decorate(self, position: Position, row: Row, palette: Palette) -> tuple[str, Line]:
        line, at_cursor = row.segments, position == self.cursor
        if at_cursor and self.has_focus and not self._dragged:
            line = restyle(line, palette.strong)
        if (selection := self._selection()) and selection[0][0] <= position <= selection[1][0]:
            start, end = _cells_selected(position, row, *selection)
            text = text_of(line)
            line = restyle(line, palette.selection, index_at(text, start), index_at(text, end))
        for found in self._pattern.finditer(text_of(line)) if self._pattern else ():
            line = restyle(line, palette.match, *found.span())
        return "›" if at_cursor else " ", line

    def here(self) -> Position:
        """The cursor if it is in view, or else where a cursor would appear."""
        positions = [position for position, _ in self.viewport.visible()] or [Position(0, 0)]
        if self.cursor is None:
            return positions[-1 if self.FOLLOWS else 0]
        return max(positions[0], min(self.viewport.step(self.cursor, 0), positions[-1]))

    def _selection(self) -> tuple[Point, Point] | None:
        if self._mark and self.cursor:
            return (min(self._mark, self.cursor), 0), (max(self._mark, self.cursor), _FAR)
        return (min(self._dragged), max(self._dragged)) if self._dragged else None

    def _text_between(self, first: Point, last: Point) -> str:
        """Without gutters, and with wrapped rows joined again."""
        pieces = []
        for index in range(first[0].block, min(last[0].block + 1, len(self.viewport.blocks))):
            for number, row in enumerate(self.viewport.rows(index)):
                if first[0] <= (position := Position(index, number)) <= last[0]:
                    cells = _cells_selected(position, row, first, last)
                    start, end = (index_at(row.text, cell - row.start) for cell in cells)
                    pieces += [row.text[start:end], row.ending]
        return "".join(pieces[:-1])

    def _matching_rows(self, index: int, pattern: re.Pattern[str]) -> list[int]:
        block = self.viewport.blocks[index]
        if isinstance(block, Shaded) and pattern.search(block.output):
            block.unfolded = True
        rows = self.viewport.rows(index)
        # A match that wraps, or that Markdown hides, is found at the start of its block.
        return [n for n, row in enumerate(rows) if pattern.search(text_of(row.segments))] or [0]


def _cells_selected(position: Position, row: Row, first: Point, last: Point) -> tuple[int, int]:
    start = max(row.start, first[1] if position == first[0] else 0)
    return start, max(start, last[1] + 1 if position == last[0] else _FAR)


class SearchField(Input):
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
