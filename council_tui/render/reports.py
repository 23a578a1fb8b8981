"""What is known about an execution apart from its stream: its task, its state and its result."""

from collections.abc import Callable, Sequence

from council_tui.core import Evidence, Result, Run
from council_tui.core.checks.observations import Observation, observations_on
from council_tui.core.domain.failures import FAILURE_PREFIX
from council_tui.core.domain.omissions import is_omission, omissions
from council_tui.core.domain.roles import ROLES
from council_tui.core.domain.runs import UNREAD
from council_tui.core.domain.text import plural
from council_tui.render.blocks import Block, Entry, Paragraph, Phrase, Shaded
from council_tui.render.figures import STATUSES, Badge, badge_of, check_badge, model_name
from council_tui.render.palette import Tone
from council_tui.render.router import cost_blocks
from council_tui.render.transcript import Markdown, warning_block

_MOODS: dict[str, tuple[str, Tone]] = {
    "good": ("✓", "good"),
    "neutral": ("·", "muted"),
    "warning": ("!", "warning"),
    "bad": ("✗", "bad"),
}
# Makes a block of a text, a sign and the sign's tone.
Writer = Callable[[str, str, Tone], Block]
VERDICTS = {"approve": Badge("✓", "approves", "good"), "reject": Badge("✗", "rejects", "bad")}


def task_blocks(run: Run) -> list[Block]:
    asked = [("question" if run.is_question else "task", run.task), ("follow-up", run.instructions)]
    return [
        Shaded(name, text.partition("\n")[0], text if "\n" in text else "", tone="muted")
        for name, text in asked
        if text
    ]


def state_blocks(run: Run) -> list[Block]:
    """What follows the transcript, and stands in for it when there is none."""
    blocks: list[Block] = []
    if not run.recorded and (run.live or run.phase != "preparing"):
        counts = f"{plural(run.message_count, 'message')}, {plural(run.tool_calls, 'tool call')}"
        blocks.append(Paragraph(f"{counts}, {run.usage.tokens:,} tokens"))
        blocks.append(
            Paragraph("Not recorded. R, on the main screen, turns recording on.", "muted")
        )
        blocks += [warning_block(each.detail, each.nudged_expert) for each in run.attention]
        if run.pending_interaction:
            blocks.append(Paragraph(run.pending_interaction.request.headline, "warning", "◆"))
        if run.outage:
            blocks.append(Paragraph(run.outage.cause, "warning", "↻"))
    return blocks + outcome_blocks(run)


def outcome_blocks(run: Run) -> list[Block]:
    if run.result is None:
        return []
    badge, write = badge_of(run), _writer(run.result)
    # A later round has been given those messages.
    risks = [
        each for each in run.result.risks or () if not (run.followed_by and each.startswith(UNREAD))
    ]
    result = run.result.model_copy(update={"risks": risks})
    return [write(_summary(result), badge.sign, badge.tone), *_remarks(result, write)]


def review_blocks(run: Run, colleagues: Sequence[Run]) -> list[Block]:
    """What a reviewer should know before reading the diff: what was seen, then what was said."""
    check = run.change.current_check if run.change else None
    blocks = [Entry([("Council observed", "accent")]), check_block(check, _no_check(run))]
    blocks += observation_blocks(observations_on(run.change))
    blocks += [_literal(text, "!", "warning") for text in omissions(run.id, run.change)]
    if (
        run.change
        and run.change.effect in ("fixed", "already-failing")
        and (base := run.change.baseline)
    ):
        # How it failed shows whether that was the code, or something missing around it.
        blocks.append(
            Shaded("before", "the check on the base", base.output_tail or "", tone="muted")
        )
    claims = (run.result.tests or []) if run.result else []
    if check and check.status == "failed" and any(each.status == "passed" for each in claims):
        blocks.append(Paragraph("The expert claimed that tests pass.", "plain", "!", "bad"))
    blocks.append(Entry([("The experts say", "accent")]))
    # The judges speak of the change itself, so they come before those who prepared it.
    for each in (run, *sorted(colleagues, key=lambda each: each.started_at < run.started_at)):
        if each.result:
            risks = [risk for risk in each.result.risks or () if not is_omission(risk)]
            blocks += result_blocks(each.result.model_copy(update={"risks": risks}), markdown=True)
    return blocks


def attempt_blocks(run: Run, judges: Sequence[Run]) -> list[Block]:
    """Short enough to leave its diff in view beside a rival's."""
    blocks = observation_blocks(observations_on(run.change))
    if run.change and (check := run.change.current_check) and check.status == "failed":
        blocks.append(check_block(check, ""))
    for each in (run, *judges):
        if result := each.result:
            summary = _summary(result)
            details = "\n".join([summary, *(result.findings or ()), *(result.risks or ())])
            tone: Tone = "bad" if result.verdict == "reject" else "muted"
            blocks.append(
                Shaded(ROLES[each.role].short, summary.partition("\n")[0], details, tone=tone)
            )
    return blocks


def result_blocks(result: Result, *, markdown: bool = False) -> list[Block]:
    write = _writer(result) if markdown else _literal
    badge = VERDICTS.get(result.verdict or "") or STATUSES[result.status]
    repair = result.execution_metadata.repair
    role = ROLES[result.role].short + (f", repair {repair}" if repair else "")
    who: Phrase = [(role, "strong"), (f" {model_name(result.model)}", "muted")]
    heading = Entry([*who, (f"  {badge.sign} {badge.word}", badge.tone)])
    claims = [
        Paragraph(f"claims {each.status}: {each.command or each.summary or 'tests'}", "muted", "“")
        for each in result.tests or ()
    ]
    return [heading, write(_summary(result), "", "plain"), *claims, *_remarks(result, write)]


def observation_blocks(observations: Sequence[Observation]) -> list[Block]:
    return [Paragraph(text, "plain", *_MOODS[mood]) for mood, text in observations]


def check_block(check: Evidence | None, otherwise: str) -> Block:
    badge = check_badge(check)
    if check is None:
        return Paragraph(otherwise, badge.tone, badge.sign)
    outcome = [(f"{badge.sign} {'cannot run' if check.cannot_run else check.status}", badge.tone)]
    output = "\n".join(filter(None, [check.output_tail, check.summary]))
    is_open = badge.tone == "bad" or bool(check.cannot_run)
    return Shaded("check", check.command or "", output, outcome, badge.tone, is_open)


def _summary(result: Result) -> str:
    """The tag is for programs. On screen, a sign and a word say the same."""
    return result.summary.removeprefix(f"{FAILURE_PREFIX} ")


def _no_check(run: Run) -> str:
    change = run.change
    if change and change.check:
        if change.checked_snapshot == change.snapshot:
            return "The check has changed since it ran. Merging runs it again."
        return "Edited since the check. Merging runs it again."
    has_check = run.check or (change and change.check_id)
    return "Not checked yet. Merging runs the check." if has_check else "Unchecked: no check ran."


def _literal(text: str, sign: str, tone: Tone) -> Block:
    return Paragraph(text, "plain", sign, tone)


def _writer(result: Result) -> Writer:
    """A model writes Markdown. A failure quotes errors, in which every character counts."""
    return _literal if result.summary.startswith(FAILURE_PREFIX) else Markdown


def _remarks(result: Result, write: Writer) -> list[Block]:
    blocks = [write(text, "•", "muted") for text in result.findings or ()]
    blocks += [write(text, "!", "warning") for text in result.risks or ()]
    if result.recommended_next_action:
        blocks.append(write(result.recommended_next_action, "→", "accent"))
    return [*blocks, *cost_blocks(result)]
