"""Measuring the roster on this repository's past fixes, and the results so far."""

import asyncio

from textual.app import ComposeResult

from council_tui.core import HistoryProgress, HistoryRequest
from council_tui.core.domain.text import plural
from council_tui.render import past_fixes
from council_tui.render.blocks import Block, Paragraph
from council_tui.tui.actions import bindings
from council_tui.tui.dialogs.choice import Choice, option
from council_tui.tui.pages.page import Page
from council_tui.tui.state.context import Context, restart
from council_tui.tui.widgets.bars import KeyBar
from council_tui.tui.widgets.reader import Reader

_SIZES = (5, 10, 20, 40)
_ABOUT = (
    "Which model is the best value for this code? Each gets the message of a past commit, on the "
    "code as it was before, and is graded by that commit's tests. s shows the cost, and asks."
)
_STOPPED = "It was stopped. A request that is cut off counts as the most that it could have cost."


class PastFixesScreen(Page):
    PLACE = "Past fixes"
    BINDINGS = bindings(PLACE)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._report, self._state = Reader("Models on past fixes"), context.past_fixes
        self._shown: object = None

    def compose(self) -> ComposeResult:
        yield from (self.top_bar, self._report, KeyBar())

    def runs_changed(self) -> None:
        self.top_bar.show([(self.context.council.workspace.name, "muted")], self.activity())
        # The clocks tick every second.
        if (shown := (self._state.progress, self._state.warnings)) != self._shown:
            self._shown = shown
            restart(self, self._load)
            self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_running = self._state.progress is not None
        return {"start": not is_running, "stop": is_running}.get(action, True)

    def action_start(self) -> None:
        self._state.worker = self.context.attempt("Cannot calibrate", _measure(self.context))

    def action_stop(self) -> None:
        if self._state.worker:
            self._state.worker.cancel()

    async def _load(self) -> None:
        with self.context.refusals("The results cannot be shown"):
            report = await self.context.council.calibration.history.report()
            progress, warnings = self._state.progress, self._state.warnings
            blocks: list[Block] = [Paragraph(progress, "accent")] if progress else []
            blocks += [Paragraph(each, "warning", "!") for each in warnings]
            blocks += past_fixes.report_blocks(report) if report.models else [Paragraph(_ABOUT)]
            self._report.show(blocks)


async def _measure(context: Context) -> None:
    history, state = context.council.calibration.history, context.past_fixes
    quotes = [await history.quote(HistoryRequest(commits=size)) for size in _SIZES]
    options = [
        option(str(size), plural(size, "commit"), past_fixes.cost_of(quote))
        for size, quote in {quote.commits: quote for quote in quotes}.items()
    ]
    about = [Paragraph(line, "muted") for line in past_fixes.quote_lines(quotes[0])[1:]]
    choice = Choice("Measure on how many?", about, [*options, option("", "Not now")])
    if not (size := await context.app.push_screen_wait(choice)):
        return

    def note(progress: HistoryProgress) -> None:
        state.progress = past_fixes.progress_line(progress)
        context.announce()

    state.progress, state.warnings = "Looking for past fixes…", []
    context.announce()
    try:
        report = await history.run(HistoryRequest(commits=int(size)), note)
        state.warnings = report.warnings or []
    except asyncio.CancelledError:
        state.warnings = [_STOPPED]
        raise
    finally:
        state.progress = None
        context.announce()
    context.app.notify("M on the main screen shows the results.", title="The calibration has ended")
