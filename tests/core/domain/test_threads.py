"""Whatever tree the rounds form, a history is one path through it."""

from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from council_tui.core import Job, Run
from council_tui.core.domain.jobs import Seat
from council_tui.core.domain.threads import Threads, words_in

# For each later round: which earlier one it follows, if it is a repair, and if a judge sat.
STEPS = st.lists(st.tuples(st.integers(0, 99), st.booleans(), st.booleans()), max_size=12)


def grown(steps):
    runs, jobs, rounds = {}, {}, []

    def seat(job, role, **fields):
        began = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=len(runs))
        run = Run(
            id=f"exec_{len(runs)}", role=role, job_id=job.id, started_at=began, **fields, **SAME
        )
        job.seats.append(Seat(role=role, model="a/b", execution_id=run.id))
        return runs.setdefault(run.id, run)

    for choice, is_repair, is_judged in [(0, False, True), *steps]:
        earlier = rounds[-1 if is_repair else choice % len(rounds)] if rounds else None
        follows = earlier and earlier.id
        if not is_repair:
            job = Job(id=f"job_{len(jobs)}", task="T", host="cli", seats=[], follows=follows)
            jobs[job.id] = job
        rounds.append(seat(job, "debugger", follows=follows, instructions=f"Say {len(rounds)}"))
        if is_judged:
            seat(job, "verifier", judged=rounds[-1].id)
    return runs, Threads(runs.get, jobs.get), rounds


SAME = {"task": "T", "host": "cli", "model": "a/b", "timeout_ms": 1000, "workspace": "."}


@given(STEPS)
def test_a_history_has_its_own_rounds_and_their_judges_and_no_others(steps):
    runs, threads, rounds = grown(steps)
    for tip in rounds:
        path = threads.rounds_to(tip)
        ids = {run.id for run in path}
        history = threads.history_of(tip)
        assert history == [run for run in runs.values() if ids & {run.id, run.judged}]
        assert words_in(history) == [run.instructions for run in path]
        assert threads.thread_of([tip.id], runs.values()) == list(runs.values())


def test_records_that_follow_each_other_in_a_circle_end_the_walk():
    runs, threads, rounds = grown([(0, False, False)])
    rounds[0].follows = threads.find_job("job_0").follows = rounds[1].id
    assert threads.history_of(rounds[0]) == list(runs.values())
    assert threads.root_of(rounds[0]) in ("job_0", "job_1")
