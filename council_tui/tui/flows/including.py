"""Choosing what to take into a change, of what was held back from it."""

from council_tui.core import Run
from council_tui.core.domain.text import plural
from council_tui.render.blocks import Paragraph
from council_tui.render.cells import revealed
from council_tui.tui.state.context import Context
from council_tui.tui.dialogs.choice import Choice, option

# No file has this name.
_ALL_IGNORED = "/"


async def include(context: Context, run: Run) -> None:
    assert run.change
    ignored, missing = run.change.ignored or [], run.change.missing or []
    options = [option(_ALL_IGNORED, f"Add all {plural(len(ignored), 'ignored file')}")]
    options *= len(ignored) > 1
    options += [option(name, f"Add {revealed(name)}") for name in ignored]
    options += [option(name, f"Delete {revealed(name)}") for name in missing]
    text = [Paragraph("It joins the diff, and merging runs the check again.")]
    if chosen := await context.app.push_screen_wait(Choice("Include in the change", text, options)):
        await context.council.changes.include(run.id, [] if chosen == _ALL_IGNORED else [chosen])
