"""Saving a debate as Markdown."""

from council_tui.core import CouncilError, Debate
from council_tui.core.panel.transcript import as_markdown
from council_tui.core.store.paths import expand_home
from council_tui.render.blocks import Paragraph
from council_tui.tui.state.context import Context
from council_tui.tui.dialogs.prompt import Prompt


async def export(context: Context, debate: Debate) -> None:
    about = [Paragraph("With no name, it is copied to the clipboard instead.", "muted")]
    offered = f"debate-{debate.started_at.astimezone():%Y-%m-%d-%H%M}.md"
    name = await context.app.push_screen_wait(Prompt("Export as Markdown", about, "File", offered))
    if name == "":
        context.app.copy_to_clipboard(as_markdown(debate))
    elif name:
        path = context.council.workspace / expand_home(name)
        try:
            with path.open("x", encoding="utf-8") as file:
                file.write(as_markdown(debate))
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise CouncilError(f"{path}: {cause}. Give another name.") from None
        context.app.notify(f"Saved {path}.")
