"""Sending work back: new instructions, the review's comments, and who should do it."""

from collections.abc import Sequence

from textual.app import ComposeResult

from council_tui.core import FollowUp, RosterEntry, Run
from council_tui.render.blocks import Entry, Paragraph
from council_tui.render.figures import price
from council_tui.tui.actions import bindings
from council_tui.tui.context import Context
from council_tui.tui.dialogs.dialog import Dialog
from council_tui.tui.widgets.editor import Editor
from council_tui.tui.widgets.menu import Menu
from council_tui.tui.widgets.pane import Pane


class FollowUpDialog(Dialog[str]):
    """Closes with the id of the execution that it started."""

    BINDINGS = bindings("Follow-up")

    def __init__(
        self, context: Context, run: Run, roster: Sequence[RosterEntry], *, resolve: bool
    ) -> None:
        super().__init__("Resolve the conflict" if resolve else "Follow up")
        self.context, self._run, self._resolve = context, run, resolve
        self._draft, self._sending = context.review_drafts[run.id], False
        comments = [
            Paragraph(f"{each.path}:{each.line}  {each.text}", "plain", "✎", "warning")
            for each in self._draft.comments
        ]
        self._about = Pane(None, [Entry([(run.title, "muted")]), *comments], id="text")
        hint = "Anything to add?" if resolve or comments else "What should be done next?"
        self._editor = Editor("Instructions", self._draft.instructions, placeholder=hint)
        models = [
            Entry([(each.model.key, "plain")], [(price(each), "muted")], each.model.key)
            for each in roster
            if not each.problem
        ]
        self._models = Menu("Model", models, opens=False)
        self._models.select(run.model)

    def body(self) -> ComposeResult:
        yield self._about
        yield self._editor
        yield self._models

    def on_text_area_changed(self) -> None:
        self._draft.instructions = self._editor.text

    def action_confirm(self) -> None:
        if not self._sending:
            self._sending = True
            self.context.attempt("The follow-up did not start", self._send())

    async def _send(self) -> None:
        draft = self._draft
        try:
            request = FollowUp(
                instructions=self._editor.text.strip() or None,
                comments=draft.comments,
                model=self._models.value,
                resolve_conflicts=self._resolve,
            )
            handle = await self.context.council.follow_up(self._run.id, request)
        finally:
            self._sending = False
        # What was left out of this version stays left out of the next.
        draft.comments, draft.instructions, draft.message = [], "", None
        self.context.review_drafts[handle.id] = self.context.review_drafts.pop(self._run.id)
        self.close(handle.id)
