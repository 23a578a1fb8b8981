import os
import signal

import pytest

from tests.support.experts import another_process, change_by
from tests.support.scripts import FIX

KILLED_IN_GIT = (
    "with council._home.repository.git.scratch_index(): import os; os.kill(os.getpid(), 9)"
)


@pytest.mark.parametrize("has_worktrees", [False, True])
async def test_what_a_killed_process_leaves_is_swept_up_and_what_is_in_use_is_not(
    unconfined, temporary, council, repo, server, tmp_path, has_worktrees
):
    def indexes():
        return {*temporary.rglob("index"), *(tmp_path / "worktrees").rglob("index")}

    if has_worktrees:
        await change_by(council, server, FIX)
    with council._home.repository.git.scratch_index():
        [in_use] = indexes()
        async with another_process(repo, KILLED_IN_GIT) as process:
            assert await process.wait() == -signal.SIGKILL
        assert len(indexes()) == 2
        for folder in (each for index in indexes() for each in index.parents):
            if tmp_path in folder.parents:
                os.utime(folder, (0, 0))
        await change_by(council, server, FIX)
        assert indexes() == {in_use}
    assert list(temporary.iterdir()) == []


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder
