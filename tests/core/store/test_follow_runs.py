import asyncio
from contextlib import aclosing

import pytest

from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.jobs import Job
from council_tui.core.domain.reports import Report
from council_tui.core.store.follow_runs import Update, follow


async def first(feed, wanted):
    async with asyncio.timeout(30):
        while not wanted(update := await anext(feed)):
            pass
    return update


async def test_new_work_its_progress_its_stream_and_its_end_all_arrive(store, run):
    async with aclosing(follow(store)) as feed:
        assert await anext(feed) == Update()
        job = store.jobs.claim(Job(id="job_1", task="Task", host="cli", seats=[]))
        assert (await first(feed, lambda update: update.jobs)).jobs == [job.work]
        owned = store.runs.claim(run)
        assert (await first(feed, lambda update: update.runs)).runs == [run]
        store.paths.stream(run.id).write_text("{}\n")
        assert (await first(feed, lambda update: update.streams)).streams == {run.id}
        run.conclude(Report("success", "Done."))
        owned.release()
        assert (await first(feed, lambda update: update.runs)).runs[0].status == "success"
        with store.runs.amending(run.id) as work:
            work.followed_by = "exec_2"
        await first(feed, lambda update: any(each.followed_by for each in update.runs))
        job.release()


async def test_the_death_of_an_owner_is_noticed_with_no_file_changing(store, run, other_process):
    async with aclosing(follow(store)) as feed:
        assert (await anext(feed)).runs == [run]
        other_process.kill()
        assert (await first(feed, lambda update: update.runs)).runs[0].interrupted


async def test_a_cancelled_follower_leaves_no_task_behind(store):
    feed, before = follow(store), asyncio.all_tasks()
    await anext(feed)
    waiting = asyncio.ensure_future(anext(feed))
    await asyncio.sleep(0)
    waiting.cancel()
    with pytest.raises(asyncio.CancelledError):
        await waiting
    assert asyncio.all_tasks() == before


async def test_an_unusable_data_directory_is_explained(store):
    store.paths.data.touch()
    with pytest.raises(CouncilError, match="EXPERT_COUNCIL_DATA_DIR"):
        await anext(follow(store))
