"""The diff pane: moving through it by hunk and by file."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual.message import Message

from council_tui.render.diff import Code, FileHeading, HunkHeading, Part
from council_tui.tui.widgets.reader import Reader
from council_tui.tui.widgets.viewport import Position

_BOX_CELLS = 4


class DiffPane(Reader):
    @dataclass
    class Moved(Message):
        path: str

    class BoxClicked(Message):
        pass

    def __init__(self) -> None:
        super().__init__("Diff")
        self._parts: Sequence[Part] = []

    @property
    def part(self) -> Part | None:
        """The one under the cursor or, if that has been scrolled away, the nearest in view."""
        if self._parts:
            self.go_to(self.here())
        return block if isinstance(block := self.block, Part) else None

    def show_parts(self, parts: Sequence[Part]) -> None:
        """The cursor stays on its line, or failing that its file, and as far down the pane."""
        earlier, positions = self.block, [position for position, _ in self.viewport.visible()]
        depth = positions.index(self.cursor) if self.cursor in positions else 0
        self._parts = parts
        self.show(parts)
        index = 0
        if isinstance(earlier, Part):
            same = [n for n, part in enumerate(parts) if part.file.path == earlier.file.path]
            index = next((n for n in same if _is_same(parts[n], earlier)), same[0] if same else 0)
        self.viewport.top = self.viewport.step(Position(index, 0), -depth)
        self.go_to(Position(index, 0))

    def go_to(self, position: Position) -> None:
        super().go_to(position)
        if isinstance(block := self.block, Part):
            self.post_message(self.Moved(block.file.path))

    def go_to_file(self, path: str) -> None:
        self._bring_up(next(n for n, part in enumerate(self._parts) if part.file.path == path))

    def skip(self, kind: type[FileHeading | HunkHeading], direction: int) -> None:
        start = self.here().block + direction
        ahead = range(start, len(self._parts) if direction > 0 else -1, direction)
        index = next((n for n in ahead if isinstance(self._parts[n], kind)), None)
        if index is not None:
            self._bring_up(index)

    def clicked(self, position: Position, cell: int) -> None:
        super().clicked(position, cell)
        if isinstance(self.block, FileHeading | HunkHeading) and cell < _BOX_CELLS:
            self.post_message(self.BoxClicked())

    def _bring_up(self, index: int) -> None:
        under_heading = index > 0 and self._parts[index].hunk == 0
        self.viewport.top = Position(index - under_heading, 0)
        self.go_to(Position(index, 0))


def _is_same(part: Part, earlier: Part) -> bool:
    if isinstance(part, Code) and isinstance(earlier, Code):
        return part.hunk == earlier.hunk and earlier.index in part.pair
    return not isinstance(earlier, Code) and part.hunk == earlier.hunk
