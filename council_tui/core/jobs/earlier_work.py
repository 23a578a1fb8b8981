"""What a seat is told of the work before it."""

import asyncio
from collections.abc import Sequence

from council_tui.core.domain.results import Result
from council_tui.core.domain.runs import Run
from council_tui.core.domain.text import encodable
from council_tui.core.experts.prompt import account_of, evidence_of
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.git.diff import read_text_patch


async def evidence_for(git: Git, writer: Run) -> str:
    """Its diff and what Council observed, with nothing that says who wrote it."""
    if not (writer.origin and writer.change):
        return ""
    ends = writer.origin.base, writer.change.snapshot
    patch = await asyncio.to_thread(read_text_patch, git, *ends)
    return evidence_of(encodable(patch), writer.change)


def results_of(runs: Sequence[Run]) -> list[Result]:
    return [run.result for run in runs if run.result]


def handover_from(runs: Sequence[Run], *more: str) -> str:
    accounts = (account_of(result) for result in results_of(runs) if result.status != "failed")
    return "\n\n".join(filter(None, [*accounts, *more]))
