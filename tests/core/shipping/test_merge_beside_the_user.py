"""The user edits, stages, commits and switches branch while a merge or an undo is under way."""

import asyncio
import os

import pytest

from council_tui.core import MergeRefusedError, MergeRequest
from council_tui.demo.stand_in.turns import call
from tests.support.awkward import install_hook, is_running
from tests.support.change_states import LINES, refusal, state_of
from tests.support.experts import HANG, bash, change_by, hanging_pid
from tests.support.waiting import until

MERGED = LINES.replace("line 2\n", "expert\n")
# The first call waits for the test. Later ones, such as those of the user's own commit, do not.
PAUSE = 'if mkdir "$HOME/paused" 2>&-; then until [ -e "$HOME/go" ]; do sleep 0.02; done; {}; fi'


@pytest.fixture
async def id(council, server, repo):
    repo.commit("Lines", {"a.txt": LINES, "z.txt": LINES, "old.txt": LINES.upper()})
    edit = call("edit", path="a.txt", old_text="line 2\n", new_text="expert\n")
    script = "echo new > b.txt; echo last >> z.txt; mv old.txt moved.txt"
    return await change_by(council, server, edit, bash(script))


def pause_in(repo, place, then=":"):
    if place == "filter":
        repo.git("config", "filter.slow.smudge", f"{PAUSE.format(then)}; cat")
        repo.write({".git/info/attributes": "a.txt filter=slow\n"})
    else:
        install_hook(repo, place, PAUSE.format(then))


async def during(home, attempt, act):
    """The refusal that `attempt` ends in, or its reply."""
    task = asyncio.ensure_future(attempt)
    await until(lambda: (home / "paused").exists() or task.done())
    try:
        act()
    finally:
        (home / "go").touch()
        [outcome] = await asyncio.gather(task, return_exceptions=True)
    return outcome


@pytest.mark.parametrize(
    ("saved", "kept", "named"),
    [
        ({"a.txt": f"{MERGED}mine\n"}, {"a.txt": f"{LINES}mine\n"}, []),
        ({"a.txt": LINES.replace("line 2\n", "mine\n")}, None, ["a.txt"]),
        ({"b.txt": "new\nmine\n"}, None, ["b.txt"]),
        ({"a.txt": "\0binary"}, None, ["a.txt"]),
        ({"a.txt": MERGED[:9]}, None, ["a.txt"]),
        ({"moved.txt": f"{LINES.upper()}mine\n"}, None, ["moved.txt"]),
        ({"old.txt": "mine\n"}, None, ["old.txt"]),
    ],
    ids=["apart", "same line", "new file", "binary", "cut short", "renamed", "made again"],
)
async def test_an_edit_during_a_failing_hook_is_kept(council, repo, home, id, saved, kept, named):
    head, index, files = state_of(repo)
    pause_in(repo, "pre-commit", "exit 1")
    refused = await during(home, council.changes.merge(id), lambda: repo.write(saved))
    assert (refused.obstacle, refused.files) == ("hook", named)
    files |= {name: ("file", text.encode()) for name, text in (kept or saved).items()}
    assert state_of(repo) == (head, index, files)
    assert (await council.recover()).notes == []


async def test_an_edit_during_a_passing_hook_stays_uncommitted(council, repo, home, id):
    pause_in(repo, "pre-commit")
    await during(home, council.changes.merge(id), lambda: repo.write({"a.txt": f"{MERGED}mine\n"}))
    assert repo.git("status", "--porcelain") == " M a.txt"
    assert (repo.git("show", "HEAD:a.txt"), repo.read("a.txt")) == (MERGED[:-1], f"{MERGED}mine\n")


@pytest.mark.parametrize("ending", ["exit 0", "exit 1"])
async def test_what_is_staged_during_a_hook_stays_staged(council, repo, home, id, ending):
    def stage():
        repo.write({"b.txt": "only in the index\n"})
        repo.git("add", "b.txt")
        repo.write({"b.txt": "new\n"})

    pause_in(repo, "pre-commit", ending)
    assert isinstance(await during(home, council.changes.merge(id), stage), MergeRefusedError)
    assert (repo.git("show", ":b.txt"), repo.read("a.txt")) == ("only in the index", LINES)


@pytest.mark.parametrize("name", ["z.txt", "b.txt", "old.txt"])
async def test_a_file_saved_while_git_prepares_the_others_is_kept(council, repo, home, id, name):
    head, index, files = state_of(repo)
    pause_in(repo, "filter")
    refused = await during(home, council.changes.merge(id), lambda: repo.write({name: "mine\n"}))
    assert (refused.obstacle, refused.files) == ("overlap", [name])
    assert state_of(repo) == (head, index, files | {name: ("file", b"mine\n")})


@pytest.mark.parametrize("undoing", [False, True])
@pytest.mark.parametrize("place", ["filter", "pre-commit", "commit-msg"])
async def test_a_commit_made_meanwhile_holds_only_the_users_work(
    council, repo, home, id, place, undoing
):
    if undoing:
        await council.changes.merge(id)
        repo.commit("Later", {"later.txt": "x\n"})
    head, _, files = state_of(repo)

    def commit():
        repo.write({"README.md": "mine\n"})
        repo.git("add", "README.md")
        repo.git("commit", "-qm", "Mine")

    pause_in(repo, place)
    attempt = council.changes.undo if undoing else council.changes.merge
    assert "The branch moved" in str(await during(home, attempt(id), commit))
    assert repo.git("log", "--format=%s", "--name-only", f"{head}..") == "Mine\n\nREADME.md"
    assert state_of(repo)[2] == files | {"README.md": ("file", b"mine\n")}
    await attempt(id)
    assert (repo.git("show", "HEAD:README.md"), repo.git("status", "--porcelain")) == ("mine", "")


@pytest.mark.parametrize(
    ("place", "commit"), [("filter", False), ("filter", True), ("pre-commit", True)]
)
async def test_nothing_lands_on_a_branch_switched_to_meanwhile(
    council, repo, home, id, place, commit
):
    before = state_of(repo)
    pause_in(repo, place)
    attempt = council.changes.merge(id, MergeRequest(commit=commit))
    refused = await during(home, attempt, lambda: repo.git("switch", "-qc", "other"))
    assert "You switched branch" in str(refused)
    assert (state_of(repo), repo.git("rev-parse", "main")) == (before, before[0])


async def test_an_edit_during_a_failing_revert_is_kept(council, repo, home, id):
    await council.changes.merge(id)
    repo.commit("Later", {"later.txt": "x\n"})
    pause_in(repo, "pre-commit", "exit 1")
    await during(home, council.changes.undo(), lambda: repo.write({"a.txt": f"{LINES}mine\n"}))
    assert repo.git("status", "--porcelain") == " M a.txt"
    assert repo.read("a.txt") == f"{MERGED}mine\n"


@pytest.mark.parametrize("place", ["filter", "pre-commit", "reference-transaction", "post-commit"])
async def test_a_cancelled_merge_is_whole_or_absent(council, repo, id, place):
    before = state_of(repo)
    pause_in(repo, place, HANG.removesuffix(" & wait"))
    (repo.path.home() / "go").touch()
    task = asyncio.ensure_future(council.changes.merge(id))
    pid = await hanging_pid()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    await until(lambda: not is_running(pid))
    [note] = await council.changes.recover()
    assert ("complete" in note) == (place == "post-commit")
    if place == "post-commit":
        await council.changes.undo()
    assert state_of(repo) == before
    assert (await council.changes.merge(id)).status == "merged"


async def test_a_stopped_hook_gets_to_put_back_what_it_set_aside(council, repo, id):
    repo.write({"README.md": "mine\n"})
    aside = """mv README.md ~/aside; trap 'sleep 0.2; mv ~/aside README.md; exit 1' INT"""
    install_hook(repo, "pre-commit", f"{aside}; {HANG.removesuffix(' & wait')}")
    task = asyncio.ensure_future(council.changes.merge(id))
    await hanging_pid()
    task.cancel()
    await asyncio.wait([task])
    assert (repo.read("README.md"), repo.git("status", "--porcelain")) == ("mine\n", " M README.md")


async def test_hooks_get_what_git_commit_gives_them(council, repo, home, id):
    told = (
        'echo "$(basename $0) $# $2 $GIT_EDITOR $GIT_AUTHOR_NAME $(git diff --cached --name-only)"'
    )
    for name in ("pre-commit", "prepare-commit-msg", "commit-msg"):
        install_hook(repo, name, f"{told} >> ~/told")
    await council.changes.merge(id)
    by_council = (home / "told").read_text()
    (home / "told").unlink()
    repo.git("reset", "-q", "--soft", "HEAD^")
    repo.git("commit", "-qm", "By hand")
    assert by_council == (home / "told").read_text()
    repo.git("reset", "-q", "--hard", "HEAD^")
    await council.changes.undo()
    install_hook(repo, "commit-msg", 'echo > "$1"')
    await refusal(repo, council.changes.merge(id), "hook", "message empty")


async def test_strict_line_ends_do_not_stop_a_merge_or_its_undo(council, repo, id):
    await council.cleanup(id)
    repo.git("config", "core.autocrlf", "true")
    repo.git("config", "core.safecrlf", "true")
    await council.changes.merge(id)
    assert repo.read("b.txt") == "new\r\n"
    await council.changes.undo()
    assert (repo.read("a.txt").replace("\r", ""), repo.git("status", "--porcelain")) == (LINES, "")


async def test_a_sparse_checkout_gets_a_new_file_outside_its_cone(council, staging, repo):
    repo.commit("Folders", {"in/a.txt": "a\n", "out/b.txt": "b\n"})
    run = staging.run("exec_1", "debugger", task="Add")
    staging.change(run, {"out/c.txt": "c\n"})
    staging.end(run)
    repo.git("sparse-checkout", "set", "--sparse-index", "in")
    await council.changes.merge(run.id)
    assert repo.git("ls-tree", "--name-only", "HEAD:out") == "b.txt\nc.txt"
    assert repo.git("status", "--porcelain") == ""
    await council.changes.undo()
    assert (repo.git("status", "--porcelain"), (repo.path / "out").exists()) == ("", False)


async def test_new_attributes_apply_to_the_files_that_land_with_them(council, server, repo):
    script = "echo '*.bat eol=crlf' > .gitattributes; echo one > .a.bat"
    await council.changes.merge(await change_by(council, server, bash(script)))
    assert (repo.read(".a.bat"), repo.git("status", "--porcelain")) == ("one\r\n", "")


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="It names open files.")  # noqa: PTH112
async def test_the_journal_is_on_disk_before_a_file_is(council, repo, home, id, monkeypatch):
    synced, fsync = [], os.fsync

    def noting(descriptor):
        synced.append(os.readlink(f"/proc/self/fd/{descriptor}"))  # noqa: PTH115
        fsync(descriptor)

    install_hook(repo, "pre-commit", "git config core.fsync > ~/setting")
    monkeypatch.setattr(os, "fsync", noting)
    await council.changes.merge(id)
    journal = next(n for n, path in enumerate(synced) if "merge-writing.json" in path)
    assert synced[journal].startswith(f"{synced[journal + 1]}/")
    assert journal < next(n for n, path in enumerate(synced) if path.endswith("/a.txt"))
    assert (home / "setting").read_text() == "committed\n"
