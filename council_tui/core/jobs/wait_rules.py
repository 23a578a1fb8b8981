"""When a wait on executions is over, and what about one is worth waking its host for."""

from collections.abc import Collection, Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from council_tui.core.domain.config import AnyCase, Milliseconds
from council_tui.core.domain.interactions import Interaction, Settled
from council_tui.core.domain.record import Id, Record, Request
from council_tui.core.domain.runs import Run
from council_tui.core.domain.text import one_line

Mode = Annotated[Literal["any", "all"], AnyCase]


def _distinct(ids: list[str]) -> list[str]:
    if len(set(ids)) < len(ids):
        raise ValueError("must not repeat an id")
    return ids


class WaitRequest(Request):
    execution_ids: Annotated[list[Id], Field(min_length=1, max_length=8), AfterValidator(_distinct)]
    mode: Mode = "all"
    timeout_ms: Milliseconds


class WaitReply(Record):
    status: Literal["completed", "needs-answer", "not-found", "timed-out"]
    mode: Mode
    completed: list[str]
    running: list[str]
    not_found: list[str]
    waited_ms: int = 0
    # Both by execution id.
    pending_interactions: dict[str, Interaction] | None = None
    answered_interactions: dict[str, list[Settled]] | None = None
    message: str | None = None


class Notice(Record):
    execution_id: str
    kind: Literal["finished", "asks", "answered", "struggles"]
    # The same for the same event, in every process.
    key: str
    text: str


def standing(request: WaitRequest, runs: Sequence[Run], history: Collection[str]) -> WaitReply:
    """`history` is the ids that ended so long ago that only their outcome is kept."""
    ids, live = request.execution_ids, {run.id: run.live for run in runs}
    live |= dict.fromkeys(history, False)
    reply = WaitReply(
        status="timed-out",
        mode=request.mode,
        completed=[id for id in ids if live.get(id) is False],
        running=[id for id in ids if live.get(id)],
        not_found=[id for id in ids if id not in live],
        pending_interactions={r.id: r.pending_interaction for r in runs if r.pending_interaction}
        or None,
        answered_interactions={run.id: run.answers for run in runs if run.answers} or None,
    )
    if reply.pending_interactions:
        reply.status = "needs-answer"
    elif len(reply.completed) >= (1 if request.mode == "any" else len(ids)):
        reply.status = "completed"
    elif not reply.running:
        reply.status = "not-found"
    return reply


def notices_of(run: Run) -> list[Notice]:
    """Oldest first. An expert's own words are left to its result, where they are marked as its."""
    who = f"The {run.role} {run.id} ({one_line(run.title, 80)})"

    def notice(
        kind: Literal["finished", "asks", "answered", "struggles"], n: int, said: str
    ) -> Notice:
        key = f"{run.id} {kind} {n}"
        return Notice(execution_id=run.id, kind=kind, key=key, text=f"{who} {said}")

    if not run.live:
        return [notice("finished", 0, f"has ended: {run.status}. expert_result has its report.")]
    found = [notice("answered", each.round, f"asked a question. {each}") for each in run.answers]
    found += [
        notice("struggles", int(each.at.timestamp() * 1000), f"needs a look: {each.detail}")
        for each in run.attention
    ]
    if asked := run.pending_interaction:
        found.append(
            notice("asks", asked.round, "waits for an answer. expert_wait has the question.")
        )
    return found
