"""What the full screens share."""

from typing import ClassVar

from textual.screen import Screen

from council_tui.core import Run
from council_tui.core.domain.roles import ROLES
from council_tui.render.blocks import Phrase
from council_tui.render.figures import model_name, spent_today
from council_tui.tui.state.context import Context
from council_tui.tui.widgets.bars import TopBar


class Page(Screen[None]):
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (130, "-wide")]
    # Its part of the action table.
    PLACE: ClassVar[str]

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context, self.board = context, context.board
        self.top_bar = TopBar(self.PLACE, context.label)
        self._revision = -1

    def on_mount(self) -> None:
        self.context.changed.subscribe(self, self._follow, immediate=True)
        self._follow(None)

    def board_changed(self) -> None:
        raise NotImplementedError

    def streams_grew(self) -> None:
        """Called at the painting rate while any expert is writing."""

    def tally(self) -> Phrase:
        waiting = len(self.board.waiting)
        working = len(self.board.live) - waiting
        return [
            ("panel at work  " if self.context.panel.live else "", "accent"),
            (f"{working} working  " if working else "", "accent"),
            (f"◆ {waiting} waiting  " if waiting else "", "warning"),
            (spent_today(self.context.today), "plain"),
        ]

    def open_review(self, run: Run) -> None:
        from council_tui.tui.review.screen import ReviewScreen

        self.app.push_screen(ReviewScreen(self.context, run))

    def compare(self, run: Run) -> None:
        from council_tui.tui.review.compare_screen import CompareScreen

        job = self.board.contest_of(run)
        if job and not isinstance(self.app.screen, CompareScreen):
            self.app.push_screen(CompareScreen(self.context, job))

    def follow_up(self, run: Run) -> None:
        async def send() -> None:
            from council_tui.tui.review.change_actions import send_back

            if await send_back(self.context, run):
                self.go_home()

        self.context.attempt("The follow-up did not start", send())

    def explain_seat(self, run: Run) -> None:
        from council_tui.render.routing import standing_blocks
        from council_tui.tui.dialogs.choice import Choice

        heading = f"Why {model_name(run.model)} sits as {ROLES[run.role].short}"
        self.app.push_screen(Choice(heading, standing_blocks(run.standings)))

    def go_home(self) -> None:
        while self.app.screen is not self.app.screen_stack[0]:
            self.app.pop_screen()

    def action_leave(self) -> None:
        if self.has_class("-zoomed"):
            self.remove_class("-zoomed")
        elif self.is_active:
            self.app.pop_screen()

    def on_screen_resume(self) -> None:
        self._follow(None)

    def _follow(self, _: None) -> None:
        if self.is_current:
            if self._revision != self.board.revision:
                self._revision = self.board.revision
                self.board_changed()
            self.streams_grew()
