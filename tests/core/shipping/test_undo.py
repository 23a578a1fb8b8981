import pytest

from council_tui.core import MergeRequest, NotFoundError
from council_tui.demo.stand_in.turns import call
from tests.support.awkward import install_hook
from tests.support.change_states import LINES, refusal, state_of
from tests.support.experts import bash, change_by

EDITED = LINES.replace("line 2\n", "expert\n")


@pytest.fixture
async def id(council, server, repo):
    repo.commit("Lines", {"a.txt": LINES})
    edit = call("edit", path="a.txt", old_text="line 2\n", new_text="expert\n")
    return await change_by(council, server, edit, bash("mkdir new; echo x > new/b.txt"))


@pytest.mark.parametrize("commit", [True, False])
async def test_undo_keeps_later_edits_and_the_change_can_land_again(council, repo, id, commit):
    head = repo.git("rev-parse", "HEAD")
    await council.changes.merge(id, MergeRequest(commit=commit))
    repo.write({"a.txt": f"{EDITED}staged\n", "README.md": "mine\n"})
    repo.git("add", "a.txt")
    repo.write({"a.txt": f"{EDITED}staged\nunstaged\n"})

    reply = await council.changes.undo()

    assert (reply.execution_id, reply.status, reply.commit) == (id, "undone", None)
    assert repo.git("rev-parse", "HEAD") == head
    assert repo.git("show", ":a.txt") == f"{LINES}staged"
    assert (repo.read("a.txt"), repo.read("README.md")) == (f"{LINES}staged\nunstaged\n", "mine\n")
    assert not (repo.path / "new").exists()
    repo.commit("Mine")
    await council.changes.merge(id)
    assert repo.read("a.txt") == f"{EDITED}staged\nunstaged\n"


async def test_later_work_on_the_same_lines_refuses_the_undo(council, repo, id):
    await council.changes.merge(id)
    repo.write({"new/b.txt": "x\nmine\n"})
    assert (await refusal(repo, council.changes.undo(), "overlap")).files == ["new/b.txt"]
    repo.commit("Mine")
    await refusal(repo, council.changes.undo(), "conflict", "git revert")
    assert council.runs.get(id).change.fate == "merged"


@pytest.mark.parametrize(
    "afterwards",
    [
        ("commit", "--allow-empty", "-qm", "Later"),
        ("update-ref", "refs/remotes/origin/main", "HEAD"),
        ("commit", "--amend", "-qm", "Reworded"),
    ],
    ids=["built on", "pushed", "amended"],
)
async def test_history_that_has_moved_on_gets_a_revert_commit(council, repo, id, afterwards):
    await council.changes.merge(id)
    repo.git(*afterwards)
    head = repo.git("rev-parse", "HEAD")
    reply = await council.changes.undo(id)
    assert repo.git("log", "-1", "--format=%H %P %s") == f'{reply.commit} {head} Revert "Fix add"'
    assert (repo.read("a.txt"), repo.git("status", "--porcelain")) == (LINES, "")


async def test_a_commit_added_by_a_hook_does_not_leave_the_undo_pending(council, repo, id):
    once = 'rm .git/hooks/post-commit; git commit --allow-empty -qm "From the hook"'
    install_hook(repo, "post-commit", once)
    await council.changes.merge(id)
    await council.changes.undo()
    assert (repo.read("a.txt"), repo.git("status", "--porcelain")) == (LINES, "")


async def test_a_merge_that_the_user_reset_away_is_ready_again(council, repo, id):
    await council.changes.merge(id)
    repo.git("reset", "--hard", "--quiet", "HEAD^")
    before = state_of(repo)
    await council.changes.undo()
    assert state_of(repo) == before
    assert council.runs.get(id).awaits_review


async def test_undo_on_another_branch_says_where_to_go(council, repo, id):
    await council.changes.merge(id)
    repo.git("switch", "--quiet", "--create", "other", "HEAD^")
    await refusal(repo, council.changes.undo(), "state", "Switch back to main")


async def test_merges_are_undone_latest_first(council, server, repo, id):
    other = await change_by(council, server, bash("echo x > c.txt"))
    before = state_of(repo)
    await council.changes.merge(other)
    await council.changes.merge(id)
    assert [(await council.changes.undo()).execution_id for _ in range(2)] == [id, other]
    assert state_of(repo) == before
    with pytest.raises(NotFoundError, match="no merge"):
        await council.changes.undo()
