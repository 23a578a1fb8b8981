"""Rehearsing a merge, and choosing what to do about the outcome."""

from textual.app import ComposeResult

from council_tui.core import Evidence, MergeRefusedError, Rehearsal, Run
from council_tui.core.domain.sandbox_grants import withheld_things
from council_tui.core.domain.text import plural
from council_tui.core.shipping.commit_message import commit_message
from council_tui.render.blocks import Block, Entry, Paragraph
from council_tui.render.reports import check_block
from council_tui.tui.actions import bindings
from council_tui.tui.dialogs.choice import option
from council_tui.tui.dialogs.dialog import Dialog
from council_tui.tui.state.context import REFUSALS, Context, restart
from council_tui.tui.widgets.fields import Editor
from council_tui.tui.widgets.menu import Menu
from council_tui.tui.widgets.reader import Reader

_WAITING = "Rehearsing: combining with your branch and running the check on the result…"


class MergeDialog(Dialog[str]):
    """Closes with "commit", "stage", "resolve" or "send back"."""

    BINDINGS = bindings("Merge")
    AUTO_FOCUS = "Menu"

    def __init__(self, context: Context, run: Run) -> None:
        super().__init__("Merge")
        self.context, self._run = context, run
        self._draft = context.draft_of(run)
        self.rehearsal: Rehearsal | None = None
        self._outcome = Reader(None, [Paragraph(_WAITING, "accent", "▶")], id="text")
        self._menu = Menu(opens=False)
        message = self._draft.message or commit_message(run)
        self._message = Editor("Commit message", message, document=True)

    def body(self) -> ComposeResult:
        yield self._outcome
        yield self._menu
        yield self._message

    def on_mount(self) -> None:
        restart(self, self._rehearse)

    def on_text_area_changed(self) -> None:
        is_edited = self._message.text != commit_message(self._run)
        self._draft.message = self._message.text if is_edited else None

    def on_menu_chosen(self) -> None:
        self.action_confirm()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "message":
            return self._message.display
        return action != "confirm" or self._menu.value is not None

    def action_message(self) -> None:
        self.set_focus(self._menu if self._message.has_focus else self._message)

    def action_confirm(self) -> None:
        if self._menu.value in ("again", "allow"):
            restart(self, self._rehearse_again, self._menu.value == "allow")
        else:
            self.close(self._menu.value)

    async def _rehearse_again(self, allowing: bool) -> None:
        check = self.rehearsal and self.rehearsal.check
        self.rehearsal = None
        self._outcome.show([Paragraph(_WAITING, "accent", "▶")])
        self._menu.show([])
        with self.context.refusals("It was not allowed"):
            if allowing and check and check.wants:
                await self.context.council.overview.allow(check.wants)
        await self._rehearse()

    async def _rehearse(self) -> None:
        try:
            changes = self.context.council.changes
            self.rehearsal = await changes.rehearse(self._run.id, self._draft.left_out)
            blocks, options = self._describe(self.rehearsal)
        except REFUSALS as error:
            blocks = [Paragraph(self.context.explain(error), "plain", "✗", "bad")]
            conflict = isinstance(error, MergeRefusedError) and error.obstacle == "conflict"
            resolve = "A follow-up combines the change with your branch and settles the conflict."
            options = [option("resolve", "Have the expert resolve it", resolve)] if conflict else []
        self._outcome.show(blocks)
        self._menu.show(options)
        self._menu.select(next(iter(self._menu.values), None))
        self._message.display = "commit" in self._menu.values
        self.refresh_bindings()

    def _describe(self, rehearsal: Rehearsal) -> tuple[list[Block], list[Entry]]:
        branch, left_out = rehearsal.branch or "HEAD", self._draft.left_out
        clean = f"{plural(len(rehearsal.files), 'file')} combined cleanly with {branch}."
        blocks: list[Block] = [Paragraph(clean, "plain", "✓", "good")]
        counts = (len(left_out.files), "file"), (len(left_out.hunks), "hunk")
        if skipped := " and ".join(plural(*count) for count in counts if count[0]):
            blocks.append(Paragraph(f"Left out: {skipped}.", "plain", "!", "warning"))
        if self._draft.comments:
            unsent = f"{plural(len(self._draft.comments), 'comment')} not sent back."
            blocks.append(Paragraph(unsent, "plain", "!", "warning"))
        blocks += [Paragraph(each, "plain", "!", "warning") for each in rehearsal.cautions]
        blocks.append(check_block(rehearsal.check, "Unchecked: this task has no check."))
        failed = rehearsal.check is not None and rehearsal.check.bars_a_merge
        anyway = " anyway" if failed else ""
        options = _remedies(rehearsal.check) if rehearsal.check and failed else []
        if rehearsal.into_files:
            return blocks, [*options, option("stage", f"Merge into your uncommitted work{anyway}")]
        options.append(option("commit", f"Commit to {branch}{anyway}"))
        return blocks, [*options, option("stage", f"Stage without committing{anyway}")]


def _remedies(check: Evidence) -> list[Entry]:
    """The first is selected, so it neither grants anything nor pays a model in vain."""
    first = option("send back", "Send it back with the failure")
    if check.cannot_run:
        first = option("again", "Run the check again", "Once you have mended the cause.")
    if not check.wants:
        return [first]
    said = f"All commands then have {withheld_things(check.wants)}."
    return [first, option("allow", "Allow what it lacks, and check again", said)]
