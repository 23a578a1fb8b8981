"""Every key, from the action table."""

from council_tui.render.blocks import Block, Entry, Paragraph
from council_tui.tui.actions import PLACES
from council_tui.tui.dialogs.choice import Choice

# A dialog's own keys are all in its key bar.
_SCREENS = ("Council", "Review", "Compare", "Panel", "History", "Usage")
_TOPICS = (*_SCREENS, "Transcripts and diffs", "Lists", "Anywhere")


class Help(Choice):
    def __init__(self, place: str) -> None:
        blocks: list[Block] = []
        for topic in sorted(_TOPICS, key=lambda topic: topic != place):
            blocks += [Paragraph(), Entry([(topic, "strong")])]
            blocks += [
                Paragraph(action.help, "plain", action.key.rjust(6) + " ", "accent")
                for action in PLACES[topic]
            ]
        mouse = "Click to focus, choose or fold. Drag to select and copy. The wheel scrolls."
        super().__init__("Keys", [*blocks[1:], Paragraph(), Paragraph(mouse, "muted")])
