import shutil
from pathlib import Path

import pytest

from council_tui.demo.stand_in.turns import call
from tests.support.experts import bash, change_by, result_of
from tests.support.projects import run_in
from tests.support.scripts import FIX, finish

pytestmark = pytest.mark.skipif(not shutil.which("git-crypt"), reason="It takes git-crypt.")


@pytest.fixture(autouse=True, params=["git-crypt", "git-crypt-team"])
def unlocked(request, repo):
    run_in(repo, "git-crypt", "init", *["-k", "team"] * request.param.endswith("team"))
    attributes = f"vault/** filter={request.param} diff={request.param}\n"
    repo.commit("Secrets", {".gitattributes": attributes, "vault/db": "PLAINTEXT"})


async def test_a_job_works_and_the_files_stay_as_they_are_stored(council, server, repo):
    stored = repo.git("rev-parse", "HEAD:vault/db")
    look = "touch vault/db; git status --short; git show HEAD; cat vault/db"
    id = await change_by(council, server, FIX, bash(look), check="grep -a GITCRYPT vault/db")
    repo.commit("Meanwhile", {"other": ""})
    assert (await council.changes.merge(id)).files == ["calc.py"]
    assert (repo.git("rev-parse", "HEAD:vault/db"), repo.read("vault/db")) == (stored, "PLAINTEXT")
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.usefixtures("confined")
async def test_a_command_can_use_git_and_cannot_read_the_key(council, server, repo):
    look = "touch vault/db; git status --short && git show HEAD | grep -ac PLAINTEXT"
    keys = 'ls "$(git rev-parse --git-common-dir)/git-crypt"'
    await result_of(council, server, bash(look), bash(keys), finish())
    looked, listed = server.requests[-1].results
    assert looked == "0\n[exit code 1]" and "No such file" in listed


async def test_a_reader_in_the_checkout_does_not_get_them_in_the_clear(council, server):
    looks = call("read", path="vault/db"), call("grep", pattern="PLAIN")
    await result_of(council, server, *looks, finish(), role="scout")
    read, found = server.requests[-1].results
    assert "is stored encrypted" in read and found == "No matches."


async def test_nothing_is_merged_in_the_clear_where_it_should_be_encrypted(council, server):
    writes = [call("write", path=f"vault/{name}", content="NEW") for name in ("more", "other")]
    run = council.runs.get(await change_by(council, server, FIX, *writes, bash("date > vault/db")))
    assert run.change.files == ["calc.py"] and "vault/db, vault/more" in run.change.incomplete
    assert Path(run.worktree, "vault/more").read_text() == "NEW"
