import os
import subprocess
import sys
from pathlib import Path

import pytest

from council_tui.core import Council, FollowUp
from council_tui.demo.stand_in.turns import call
from tests.support.app import LARGE, using
from tests.support.experts import bash, change_by, result_of
from tests.support.repos import CALC
from tests.support.scripts import FIX, by_role, finish, in_order
from tests.support.threads import balanced

CHECK = 'for t in test_*.sh; do test ! -e "$t" || sh "$t" || exit 1; done'
ADDS = "grep -q 'a + b' calc.py\n"
HOOK = """\
import sys, importlib.util
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, {!r}) if name == "shop" else None
sys.meta_path.append(Finder)
"""


def write(path, content):
    return call("write", path=path, content=content)


@pytest.mark.parametrize(
    ("old_test", "work", "effect", "flags", "said"),
    [
        (ADDS, [FIX], "fixed", [], "Proven: the check failed before"),
        ("test -e calc.py", [bash("rm calc.py")], "broke", [], "Broken"),
        (ADDS, [write("notes", "")], "already-failing", [], "fails as it did before"),
        (ADDS, [bash("rm test_add.sh")], "fixed", ["test-deleted"], "deletes existing tests"),
        (ADDS, [bash("mv test_add.sh add.txt")], "fixed", ["test-deleted"], "deletes existing"),
        (ADDS, [write("test_add.sh", "true"), FIX], "fixed", ["test-edited"], "Proven"),
        ("true", [FIX, write("test_new.sh", ADDS)], "still-passing", [], "its new tests, fails"),
        ("true", [FIX, write("test_new.sh", "true")], "still-passing", [], "Unproven"),
        (ADDS, [FIX, write("test_new.sh", "true")], "fixed", [], "Proven"),
        ("true", [write("sub/conftest.py", "")], "still-passing", ["test-config"], "how tests run"),
    ],
)
async def test_what_council_observes_reaches_the_result_and_the_judge(
    council, server, repo, old_test, work, effect, flags, said
):
    repo.commit("Test", {"test_add.sh": old_test})
    server.script = by_role(in_order(*work, finish()))
    job = await (await council.run(balanced("Fix add", check=CHECK)))
    seen = job.executions[0].execution_metadata
    assert (seen.check_effect, [flag.kind for flag in seen.flags or ()]) == (effect, flags)
    assert said in server.requests[-1].said[0].partition("## The check")[2]


@pytest.mark.parametrize("kind", ["path", "hook", "links"])
async def test_an_editable_install_of_the_checkout_does_not_hide_the_change(
    council, server, repo, kind
):
    repo.commit(
        "Package", {"src/shop/__init__.py": "", "src/shop/calc.py": CALC, ".gitignore": ".venv\n"}
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.path / ".venv"], check=True)
    (site,) = repo.path.glob(".venv/lib/*/site-packages")
    (site / "__editable___shop.py").write_text(HOOK.format(str(repo.path / "src/shop/__init__.py")))
    (site / "shop.pth").write_text(
        str(repo.path / "src") if kind == "path" else "import __editable___shop"
    )
    if kind == "links":
        links = repo.path / ".venv" / "__editable__.shop"
        (links / "shop").mkdir(parents=True)
        for module in (repo.path / "src/shop").iterdir():
            (links / "shop" / module.name).symlink_to(module)
        (site / "shop.pth").write_text(str(links))
    program = "from shop.calc import add; assert add(1, 2) == 3"
    check = f'{repo.path}/.venv/bin/python -c "{program}"'
    fix = call("edit", path="src/shop/calc.py", old_text="a - b", new_text="a + b")
    fixed = await change_by(council, server, fix, bash(check), check=check)
    assert council.runs.get(fixed).change.effect == "fixed"
    await council.changes.merge(fixed)
    removed = await result_of(council, server, bash("mv src lib"), finish(), check=check)
    assert removed.execution_metadata.check_effect == "broke"


async def test_the_users_own_sitecustomize_still_runs(repo, roster, server, home, monkeypatch):
    (home / "sitecustomize.py").write_text("print('Their own')")
    monkeypatch.setenv("PYTHONPATH", str(home))
    async with Council(repo.path) as council:
        await result_of(council, server, bash(f"{sys.executable} -c pass"), finish())
    assert server.requests[-1].results == ["Their own\n[exit code 0]"]


async def test_included_files_serve_every_check_and_never_join_the_change(council, server, repo):
    repo.commit(
        "Lists",
        {
            ".gitignore": ".env\nlocal/\n*.log\n",
            ".worktreeinclude": "\ufeff.env\r\nlocal/\r\ndraft\r\n",
        },
    )
    repo.write({".env": "A=1\n", "local/a b": "", "big.log": "", "draft": "Not ignored"})
    check = "test -s .env -a -e 'local/a b' -a ! -e big.log -a ! -e draft"
    id = await change_by(
        council,
        server,
        bash("cp .env copy; echo B=2 >> .env; git add -f .env; : > .gitignore"),
        check=check,
    )
    change = (await council.changes.sync(id)).change
    assert (change.files, change.effect) == ([".gitignore"], "still-passing")
    run = council.runs.get(id)
    assert repo.read(".env") == "A=1\n" and Path(run.worktree, ".env").exists()
    assert run.result.risks[-1] == "Its edits to .env, from .worktreeinclude, are not kept."


async def test_a_link_in_the_change_cannot_send_an_included_file_elsewhere(
    council, server, repo, home
):
    repo.commit("Lists", {".gitignore": "*.key\n", ".worktreeinclude": "*.key\n"})
    repo.write({"keys/a.key": "Mine"})
    id = await change_by(council, server, bash('rm -r keys; ln -s "$HOME" keys'))
    await (await council.follow_up(id, FollowUp(instructions="Go on")))
    assert not (home / "a.key").exists()


async def test_a_proposal_runs_only_once_confirmed_and_a_lie_shows_in_the_review(
    council, server, repo, home, monkeypatch
):
    repo.commit("Tests", {"Makefile": "test:\n"})
    claim = finish("All pass.", tests=[{"command": "make test", "status": "passed"}])
    before = await result_of(council, server, claim)
    assert before.execution_metadata.verification[0].status == "not-run"
    make = Path(home, "make")
    make.write_text("#!/bin/sh\ntest -e calc.py\n")
    make.chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}{os.pathsep}{os.environ['PATH']}")
    server.script = in_order(bash("rm calc.py; echo >> Makefile"), claim)
    async with Council(repo.path, host="app") as app, using(app, LARGE) as user:
        await user.press("n", *"Tidy")
        await user.see("proposed; starting confirms it", "make test", "tiny task")
        await user.press("enter")
        await user.see("✗ broken", "! tests")
        await user.review()
        await user.see("Council observed", "Broken:", "claimed that tests pass", "claims passed")
    assert not council.setup.check().is_proposal
    after = await result_of(council, server, finish())
    assert after.execution_metadata.verification[0].command == "make test"
