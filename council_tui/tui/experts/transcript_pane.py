"""One expert's pane."""

import time

from council_tui.core import Council, Run
from council_tui.render.blocks import Block, Paragraph, Phrase, Shaded
from council_tui.render.figures import badge_of, clock, cost, model_of, role_of
from council_tui.render.reports import state_blocks, task_blocks
from council_tui.render.transcript import Transcript
from council_tui.tui.widgets.reader import Reader

# A long stream is read in slices, so that keys are answered in between.
_SLICE_BYTES = 1 << 17
_SLICE_SECONDS = 0.05


class TranscriptPane(Reader):
    FOLLOWS = True

    def __init__(self, council: Council, run: Run) -> None:
        super().__init__("")
        self.run = run
        # Whether all that has been written so far has been read.
        self.caught_up = self._has_stream = False
        self._stream, self._transcript = council.runs.transcript(run.id), Transcript()
        self._before, self._state, self._after = task_blocks(run), state_blocks(run), list[Block]()

    def on_mount(self) -> None:
        self.read()

    def update(self, run: Run, number: int | None = None, place: str = "") -> None:
        """`place` says how many other experts there are, when some are out of sight."""
        if run is not self.run:
            self.run, earlier, self._state = run, self._state, state_blocks(run)
            if self.caught_up and not run.live:
                # Its last events come before its end, or a finished call would look cut short.
                self.read()
            if self.caught_up and (earlier or self._state):
                self._present()
        badge = badge_of(run)
        facts = [model_of(run), cost([run]), clock(run.worked_ms or run.elapsed_ms)]
        state = [] if badge.word == "working" else [(f" · {badge.word}", badge.tone)]
        heading: Phrase = [
            (f"{number} " if number else "", "muted"),
            (f"{badge.sign} ", badge.tone),
            (role_of(run), "strong"),
            *state,
            ("".join(f" · {fact}" for fact in facts if fact), "muted"),
        ]
        host = "" if run.host == "app" else f"from {run.host} · "
        footing: Phrase = [(place and f"{place} · ", "accent"), (host + run.title, "muted")]
        self.label(heading, footing, "warning" if run.pending_interaction else None)

    def surround(self, before: list[Block], after: list[Block]) -> None:
        """Show it in its thread."""
        self._before, self._after = before, after
        if self.caught_up:
            self._present()

    def read(self) -> None:
        """Take in what the stream has gained."""
        deadline, grew = time.monotonic() + _SLICE_SECONDS, not self.caught_up
        while events := self._stream.read(_SLICE_BYTES):
            self._transcript.add(events)
            grew = self._has_stream = True
            if time.monotonic() > deadline:
                self.caught_up = False
                if not self.viewport.blocks:
                    self._show_the_end()
                self.set_timer(0.001, self.read)
                return
        self.caught_up = True
        if grew:
            self._present()

    def action_fold_all(self) -> None:
        super().action_fold_all()
        shaded = (block for block in self.viewport.blocks if isinstance(block, Shaded))
        self._transcript.unfolded = all(block.unfolded for block in shaded)

    def _show_the_end(self) -> None:
        """Which is what is in view anyway, while the rest is read."""
        ending = Transcript()
        ending.add(self._stream.ending(_SLICE_BYTES))
        self.show([*ending.blocks, *self._state])

    def _present(self) -> None:
        if not self.run.live and self.caught_up:
            self._transcript.end()
        is_gone = self.caught_up and self.run.recorded and not (self.run.live or self._has_stream)
        gone = [Paragraph("Its transcript is no longer kept.", "muted")] * is_gone
        is_silent = self.run.live and self._has_stream and not self._transcript.blocks
        silence = [Paragraph("Waiting for the model's first reply…", "muted")] * is_silent
        self.show(
            [*self._before, *gone, *silence, *self._transcript.blocks, *self._state, *self._after]
        )
