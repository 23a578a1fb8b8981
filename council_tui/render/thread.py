"""A thread as one page: what the user said, each round, its check and its judges."""

from collections.abc import Mapping, Sequence

from council_tui.core import Run
from council_tui.core.domain.roles import ROLES
from council_tui.core.domain.text import one_line
from council_tui.core.domain.threads import words_to
from council_tui.render.blocks import Block, Entry, Paragraph, Phrase, Shaded
from council_tui.render.figures import badge_of, cost, line_counts, model_of, role_of
from council_tui.render.reports import VERDICTS, check_block, outcome_blocks


def rounds_in(thread: Sequence[Run]) -> list[Run]:
    """What the user can go on from: the writers' and readers' own rounds, or else any seat."""
    rounds = [
        run
        for run in thread
        if ROLES[run.role].writes or run.is_question or (run.instructions and not run.go_ahead)
    ]
    return rounds or list(thread)


def round_entries(rounds: Sequence[Run]) -> list[Block]:
    numbers = {run.id: number for number, run in enumerate(rounds, 1)}
    entries: list[Block] = []
    for number, run in enumerate(rounds, 1):
        badge, earlier = badge_of(run), numbers.get(run.follows or "")
        # A message that came during a check is what its job's next round is for.
        late = [
            t for e in rounds if (e.id, e.job_id) == (run.follows, run.job_id) for t in e.unread
        ]
        said = one_line(run.instructions or " ".join(late) or run.title, 100)
        what = f"repair {run.repair}" if run.repair else said
        left: Phrase = [(f"{number} ", "muted"), (f"{badge.sign} ", badge.tone), (what, "plain")]
        fork: Phrase = [(f"from {earlier}", "accent")] if earlier not in (None, number - 1) else []
        entries.append(Entry(left, fork, run.id))
    return entries


def opening_blocks(run: Run, earlier: Run | None, numbers: Mapping[str, int]) -> list[Block]:
    """What the user asked of it, and who it is. `earlier` comes before it in the thread."""
    asked = [run.task if earlier is None or earlier.task != run.task else "", run.instructions]
    blocks: list[Block] = [Paragraph()] * (earlier is not None)
    blocks += [Paragraph(text, "strong", "»", "accent") for text in asked if text]
    verdict = VERDICTS.get((run.result and run.result.verdict) or "")
    badge, spent = verdict or badge_of(run), cost([run])
    heading: Phrase = [
        (f"Round {numbers[run.id]} · " if run.id in numbers else "", "accent"),
        (role_of(run), "strong"),
        (f" {model_of(run)}  ", "muted"),
        (f"{badge.sign} {badge.word}", badge.tone),
    ]
    counts = line_counts(run.change.added, run.change.removed) if run.change else []
    return [*blocks, Entry(heading, [*counts, (spent and f"  {spent}", "muted")])]


def summary_blocks(run: Run) -> list[Block]:
    """In place of its transcript."""
    said = words_to(run, with_instructions=False)
    blocks: list[Block] = [Paragraph(words, "accent", "»") for words in said]
    if run.plan and run.go_ahead:
        return [*blocks, Shaded("plan", "as you approved it", run.plan, unfolded=True)]
    blocks += outcome_blocks(run)
    if run.change and (check := run.change.current_check):
        blocks.append(check_block(check, ""))
    return blocks
