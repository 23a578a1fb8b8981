import pytest

from council_tui.core import Council, JobRequest, MergeRefusedError
from tests.support.awkward import AWKWARD_SCRIPT, AWKWARD_TASK, HOOK_COMPLAINT, awkward_repo


@pytest.mark.usefixtures("unconfined")
async def test_what_was_reviewed_lands_in_an_awkward_repository(tmp_path, server, roster):
    repo = awkward_repo(tmp_path / "awkward")
    server.script = AWKWARD_SCRIPT
    async with Council(repo.path) as council:
        job = await (await council.run(JobRequest(task=AWKWARD_TASK)))
        assert (job.status, job.executions[0].execution_metadata.tool_errors) == ("success", 0)
        files = {file.path: file for file in (await council.changes.diff(job.id)).files}
        assert files["new_name.txt"].old_path == "old_name.txt"
        assert files["logo.bin"].binary
        assert files["文档/说明 书.md"].hunks[0].lines == [" # 说明\n", "-旧的\n", "+新的\n"]
        reviewed = await council.changes.patch(job.id)

        with pytest.raises(MergeRefusedError, match=HOOK_COMPLAINT):
            await council.changes.merge(job.id)
        repo.assert_untouched()

        repo.satisfy_hook()
        await council.changes.merge(job.id)
        repo.assert_landed(reviewed)

        await council.changes.undo()
        repo.assert_untouched()
