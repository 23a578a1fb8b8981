"""What is left of a budget for a follow-up that resumes interrupted work."""

from datetime import timedelta

from council_tui.core.domain.record import now
from council_tui.core.domain.runs import Run
from council_tui.core.limits.spending_log import SpendingLog
from council_tui.core.limits.token_caps import day_key
from council_tui.core.store.store import Store


def spent_before(store: Store, spending: SpendingLog, earlier: Run) -> float:
    """Of its budget, by it and the interrupted work that it resumed. Nothing if it ended. Blocks.

    Otherwise each crash would let the whole budget be spent again.
    """
    ids, since = set[str](), now()
    run: Run | None = earlier
    while run and run.id not in ids and run.budget_usd and run.budget_usd == earlier.budget_usd:
        job = store.jobs.find(run.job_id or "")
        if not (run.interrupted or (job and job.interrupted)):
            break
        ids |= {run.id, *(job.execution_ids if job else ())}
        since, run = (job or run).started_at, store.runs.find(run.follows or "")
    days = (day_key(since + timedelta(days=n)) for n in range((now() - since).days + 2))
    return spending.spent_by(ids, days) if ids else 0
