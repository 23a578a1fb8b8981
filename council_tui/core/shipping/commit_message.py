"""The message that a merge's commit gets unless the user writes one."""

import textwrap

from council_tui.core.domain.runs import Run
from council_tui.core.domain.text import clip


def commit_message(run: Run) -> str:
    body = "\n\n".join(run.accounts)
    paragraphs = [textwrap.fill(line, 72, break_long_words=False) for line in body.split("\n")]
    subject = clip(run.title.rstrip(". "), 72) or f"Merge {run.id}"
    return "\n".join([subject, "", *paragraphs]).strip()
