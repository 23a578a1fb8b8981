"""What was spent, by day, model and role."""

from textual.app import ComposeResult

from council_tui.render.usage import usage_blocks
from council_tui.tui.actions import bindings
from council_tui.tui.pages.page import Page
from council_tui.tui.state.context import Context, restart
from council_tui.tui.widgets.bars import KeyBar
from council_tui.tui.widgets.reader import Reader

_PERIODS = (30, 7, 90)


class UsageScreen(Page):
    PLACE = "Usage"
    BINDINGS = bindings(PLACE)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._report, self._days = Reader("Spending"), _PERIODS[0]
        self._counted: object = None

    def compose(self) -> ComposeResult:
        yield from (self.top_bar, self._report, KeyBar())

    def runs_changed(self) -> None:
        self.top_bar.show([("every workspace", "muted")], self.activity())
        # The clocks tick every second. Only spending, or a run's end, can change the report.
        counted = self._days, self.context.today, len(self.run_list.live)
        if counted != self._counted:
            self._counted = counted
            restart(self, self._count)

    def action_period(self) -> None:
        self._days = _PERIODS[(_PERIODS.index(self._days) + 1) % len(_PERIODS)]
        self.runs_changed()

    async def _count(self) -> None:
        with self.context.refusals("Usage cannot be shown"):
            self._report.show(usage_blocks(await self.context.council.spending.report(self._days)))
