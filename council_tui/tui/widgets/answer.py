"""One voice's answer in one round of a debate."""

from council_tui.core import Debate, PanelProgress, Statement, Voice
from council_tui.render.blocks import Block, Paragraph, Phrase
from council_tui.render.debate import heading_of, statement_blocks
from council_tui.render.transcript import prose
from council_tui.tui.widgets.reader import Reader
from council_tui.tui.widgets.viewport import Spot


class AnswerPane(Reader):
    """It follows an answer as that is written, and then goes to its start, to be read."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__("", id=id)
        self._said: Statement | None = None
        self._shown: object = None

    def update(
        self, debate: Debate, voice: Voice, said: Statement, progress: PanelProgress | None
    ) -> None:
        is_writing = not (said.text or said.failure)
        if said is not self._said:
            self._said, self.cursor, self.viewport.top = said, None, None
        self.FOLLOWS = is_writing
        if not is_writing:
            self.viewport.top = self.viewport.top or Spot(0, 0)
        draft = progress.draft(voice.letter) if progress and is_writing else ""
        remark = progress.remarks.get(voice.letter) if progress and is_writing else ""
        if (shown := (said.text, said.failure, draft, remark)) != self._shown:
            self._shown = shown
            waiting: list[Block] = [Paragraph(f"{remark or 'waiting'}…", "muted")]
            self.show((prose(draft) or waiting) if is_writing else statement_blocks(said))
        name, facts = heading_of(debate, voice, said)
        if said is debate.verdict:
            name = [("Verdict", "strong"), (f" · by {voice.label}", "muted")]
        state: Phrase = [("● writing", "accent")] if is_writing else facts
        self.label(name, state, "bad" if said.failure else None)
