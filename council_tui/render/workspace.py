"""The workspace as a job would find it: the check on the base, and what experts are given."""

from collections.abc import Sequence

from council_tui.core import BaseCheck, Borrowed, InstructionFile, SandboxState
from council_tui.core.api.workspace_report import outcome_of
from council_tui.core.domain.sandbox_grants import withheld_things
from council_tui.core.workspace.borrowing_rules import KIND_NAMES
from council_tui.render.blocks import Block, Entry, Paragraph
from council_tui.render.cells import Row, index_at, revealed, width_of
from council_tui.render.figures import check_badge, clock, count
from council_tui.render.palette import Palette

SOURCES = {
    "confirmed": "confirmed",
    "settings": "from verifyCommand",
    "proposed": "proposed, not confirmed",
    "none": "",
}
_WORTH_TIMING_MS = 1000
_SCOPES = {"user": "your own, for every project", "project": "", "folder": "for its folder"}


class _Item(Entry):
    """A long path loses its middle, since both of its ends tell it from its neighbours."""

    __slots__ = ()

    def rows(self, width: int, palette: Palette) -> list[Row]:
        box, (path, tone) = self.left
        room = width - len(box[0]) - sum(len(text) + 2 for text, _ in self.right)
        if width_of(path) > room:
            head = index_at(path, room // 2)
            tail = index_at(path[::-1], room - room // 2 - 1)
            path = f"{path[:head]}…{path[len(path) - tail :]}"
        return Entry([box, (path, tone)], self.right).rows(width, palette)


def base_line(check: BaseCheck) -> Paragraph | None:
    """How the check does on the base, if anything is known."""
    if check.is_running:
        return Paragraph("Running the check on the base…", "plain", "▶", "accent")
    if check.problem:
        return Paragraph(check.problem, "plain", "!", "warning")
    if (result := check.result) is None:
        return None
    badge = check_badge(result)
    if result.cannot_run:
        return Paragraph(f"{result.summary}{check.reminder}", "warning", badge.sign)
    took = f" ({clock(ms)})" if (ms := result.duration_ms or 0) >= _WORTH_TIMING_MS else ""
    reminder = check.reminder if result.status == "failed" else ""
    return Paragraph(
        f"On the base, {outcome_of(result)}{took}.{reminder}", "plain", badge.sign, badge.tone
    )


def check_blocks(
    check: BaseCheck, *, to_set: str, to_confirm: str, to_run: str, to_allow: str
) -> list[Block]:
    """Each face says in its own words how to take the next step."""
    if check.command is None:
        return [Paragraph(f"No check is set, so changes go unchecked. {to_set}", "plain", "○")]
    step = to_run if check.is_agreed else to_confirm
    return [
        Paragraph(revealed(check.command), "strong", "$", "muted"),
        base_line(check) or Paragraph(f"It has no result on the base yet. {step}", "plain", "○"),
        *[Paragraph(f"{to_allow} {withheld_things(check.wants)}.", "plain", "→")]
        * bool(check.wants),
    ]


def output_blocks(check: BaseCheck) -> list[Block]:
    result = None if check.is_running else check.result
    if result is None:
        return []
    # A failure's summary may say that the sandbox was in the way.
    summary = result.summary if result.status == "failed" else None
    blocks: list[Block] = [Paragraph(summary, "muted", " ")] if summary else []
    if result.output_tail:
        blocks += [
            Entry([("the end of its output", "accent")]),
            Paragraph(result.output_tail, "muted"),
        ]
    return blocks


def borrowed_blocks(items: Sequence[Borrowed], *, whole: bool = False) -> list[Block]:
    """By kind. An item is valued by its path, or with `whole` is wrapped and never cut."""
    blocks: list[Block] = []
    for kind, name in KIND_NAMES.items():
        if group := [each for each in items if each.kind == kind]:
            blocks += [Entry([(name, "accent")]), *(_item(each, whole) for each in group)]
    return blocks or [Paragraph("Nothing: a worktree has only what is committed.", "muted")]


def _item(item: Borrowed, whole: bool) -> Block:
    path = _name(item.path) + "/" * item.is_folder
    if whole:
        return (
            Paragraph(path, "plain", "[x]", "good") if item.on else Paragraph(path, "muted", "[ ]")
        )
    if item.on:
        return _Item([("[x] ", "good"), (path, "plain")], value=item.path)
    return _Item([("[ ] ", "muted"), (path, "muted")], [("off", "warning")], item.path)


def instruction_blocks(files: Sequence[InstructionFile]) -> list[Block]:
    blocks: list[Block] = []
    for each in files:
        about = (
            f"imported by {_name(each.imported_by)}" if each.imported_by else _SCOPES[each.scope]
        )
        size = f"{count(each.size)}B" if each.size else ""
        details = ", ".join(filter(None, [size, about, each.problem]))
        blocks.append(
            Paragraph(_name(each.path), "plain", "!", "warning")
            if each.problem
            else Paragraph(_name(each.path), "plain", "✓", "good")
        )
        blocks.append(Paragraph(details, "warning" if each.problem else "muted", " "))
    return blocks or [Paragraph("No AGENTS.md or CLAUDE.md was found.", "muted")]


def sandbox_block(state: SandboxState) -> Block:
    if state.obstacle:
        return Paragraph(f"No command runs yet. {state.obstacle}", "plain", "✗", "bad")
    if state.warning:
        return Paragraph(state.warning, "plain", "!", "warning")
    said = f"Experts' commands and the check are confined by {state.program}."
    if state.drawback:
        said = f"Experts' commands and the check are confined. {state.drawback} {state.remedy}"
    return Paragraph(said, "plain", "✓", "good")


def _name(path: str) -> str:
    return revealed(path).replace("\n", "␊")
