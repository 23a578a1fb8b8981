"""An expert edits a hook, a filter or what they call. Git runs none of it without consent."""

import json
import os

import pytest

from council_tui.core import FollowUp, LeftOut, MergeRequest
from council_tui.core.domain.key_redaction import KeyGuard
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.git.hooks import edited_code
from council_tui.demo.stand_in.turns import call
from tests.support.awkward import install_hook
from tests.support.change_states import refusal
from tests.support.experts import bash, change_by
from tests.support.scripts import FIX, finish, in_order

SH = "#!/bin/sh\n"
EDITED = f'{SH}touch "$HOME/ran"\ncat\n'


def commit_scripts(repo, files):
    repo.write(files)
    for name, text in files.items():
        (repo.path / name).chmod(0o755 if text.startswith("#!") else 0o644)
    repo.commit("Scripts")


def found_in(repo, edits):
    """What `edited_code` says of these edits, with the checkout as it was."""
    repo.commit("Edits", edits)
    after = repo.git("rev-parse", "HEAD")
    repo.git("reset", "-q", "--hard", "HEAD^")
    return edited_code(Git(repo.path, KeyGuard(environ=os.environ), os.environ), "HEAD", after)


def package(**parts):
    return json.dumps({"scripts": {"lint": "node tools/lint.js", "start": "node app.js"}} | parts)


PROJECT = {
    "package.json": package(),
    "tools/lint.js": "require('./rules')\n",
    "tools/rules.js": "",
    "app.js": "",
    "scripts/a.sh": f'{SH}. "$(dirname "$0")/b.sh"\n',
    "scripts/b.sh": "true\n",
    "scripts/my check.sh": f"{SH}true\n",
    "scripts/c.py": "from lib import rules\n",
    "lib/rules.py": "",
    ".pre-commit-config.yaml": "repos:\n- repo: local\n  hooks:\n  - entry: scripts/a.sh\n",
}


@pytest.mark.parametrize(
    ("hook", "path", "text"),
    [
        ("./scripts/a.sh", "scripts/a.sh", "x"),
        ('"$(git rev-parse --show-toplevel)/scripts/a.sh"', "scripts/b.sh", "x"),
        ('cd scripts && sh "my check.sh"', "scripts/my check.sh", "x"),
        ("$ROOT/scripts/my\\ check.sh", "scripts/my check.sh", "x"),
        ("python3 scripts/c.py", "lib/rules.py", "x"),
        ("python3 -m scripts.c", "scripts/c.py", "x"),
        ("[ -x local.sh ] && ./local.sh", "local.sh", "x"),
        ("run-parts git-hooks", "git-hooks/new", "x"),
        ("for f in ci/$(basename $0).d/*; do $f; done", "ci/pre-commit.d/new", "x"),
        ("python3 -mpre_commit hook-impl; exec pre-commit", ".pre-commit-config.yaml", "x"),
        ("exec pre-commit hook-impl", "scripts/b.sh", "x"),
        ("lefthook run", "lefthook.yml", "x"),
        ("npx lint-staged", ".lintstagedrc.json", "x"),
        ("npx lint-staged", "package.json", package(**{"lint-staged": {"*": "x"}})),
        ("npx simple-git-hooks", "package.json", package(**{"simple-git-hooks": {"a": "x"}})),
        ("npx eslint .", "eslint.config.mjs", "x"),
        ("npm run lint", "package.json", package(scripts={"lint": "x"})),
        ("npm run lint", "package.json", package().replace('"start"', '"prelint"')),
        ("npm run lint", "package.json", "{ broken"),
        ("yarn lint", "tools/rules.js", "x"),
        ("make lint", "Makefile", "x"),
    ],
)
def test_what_a_hook_calls_is_found(repo, hook, path, text):
    commit_scripts(repo, PROJECT)
    install_hook(repo, "post-commit", f"exit 0\n{hook}")
    [found] = found_in(repo, {path: text, "calc.py": "x", "README.md": "x"})
    assert (found.path, found.by_hook, found.is_named) == (path, True, True)


@pytest.mark.parametrize(
    ("hook", "edits"),
    [
        (None, {".pre-commit-config.yaml": "x", "scripts/a.sh": "x", ".husky/pre-commit": "x"}),
        ("npm run lint", {"package.json": package(version="2"), "app.js": "x"}),
        ("# Not scripts/a.sh\nruff check lib", {"lib/rules.py": "x", "scripts/a.sh": "x"}),
        ("pytest -q", {"README.md": "x"}),
        ("true", {".gitattributes": "*.png binary\n*.py diff=python\n"}),
    ],
)
def test_what_git_does_not_run_is_not(repo, hook, edits):
    commit_scripts(repo, PROJECT)
    if hook:
        install_hook(repo, "post-commit", f"exit 0\n{hook}")
    assert found_in(repo, edits) == []


@pytest.mark.parametrize(
    ("key", "value", "path"),
    [
        ("filter.x.clean", "./scripts/a.sh", "scripts/b.sh"),
        ("filter.x.smudge", "python3 scripts/c.py %f", "scripts/c.py"),
        ("filter.x.process", "node tools/lint.js", "tools/rules.js"),
        ("filter.x.clean", "python3 -m tidy", "tidy.py"),
        ("merge.x.driver", "scripts/a.sh %O %A %B", "scripts/a.sh"),
        ("diff.x.textconv", "sh scripts/b.sh", "scripts/b.sh"),
        ("core.fsmonitor", "scripts/b.sh", "scripts/b.sh"),
        ("gpg.ssh.program", "{top}/scripts/a.sh", "scripts/a.sh"),
        ("include.path", "../.gitconfig", ".gitconfig"),
        ("includeIf.onbranch:other.path", "{top}/team.ini", "team.ini"),
        ("filter.x.clean", "cat", ".gitattributes"),
    ],
)
def test_what_a_setting_calls_is_found(repo, key, value, path):
    commit_scripts(repo, PROJECT)
    repo.git("config", key, value.format(top=repo.path))
    text = "*.py filter=x\n" if path == ".gitattributes" else "# edited\n"
    [found] = found_in(repo, {path: text, "calc.py": "x"})
    assert (found.path, found.by_hook) == (path, False)


def test_a_long_chain_of_imports_is_followed_to_its_end(repo):
    repo.commit("Chain", {f"m{n}.py": f"import m{n + 1}\n" for n in range(600)})
    install_hook(repo, "post-commit", "exit 0; python3 m0.py")
    assert [code.path for code in found_in(repo, {"m599.py": "x"})] == ["m599.py"]


def hooks_path(repo):
    commit_scripts(repo, {".githooks/pre-commit": f"{SH}true\n"})
    repo.git("config", "core.hooksPath", ".githooks")
    return ".githooks/pre-commit"


def husky(repo):
    commit_scripts(repo, {".husky/pre-commit": "true\n"})
    stub = f'{SH}sh -e "$(dirname "$(dirname "$0")")/$(basename "$0")"\n'
    commit_scripts(repo, {".husky/_/.gitignore": "*\n", ".husky/_/pre-commit": stub, "x": "x"})
    repo.git("config", "core.hooksPath", ".husky/_")
    return ".husky/pre-commit"


def linked_hook(repo):
    commit_scripts(repo, {"scripts/lint": f"{SH}true\n"})
    (repo.path / ".git/hooks").mkdir(exist_ok=True)
    (repo.path / ".git/hooks/commit-msg").symlink_to("../../scripts/lint")
    return "scripts/lint"


def through_an_untracked_script(repo):
    commit_scripts(repo, {"scripts/lint": f"{SH}true\n"})
    (repo.path.home() / "mine.sh").write_text("scripts/lint\n")
    install_hook(repo, "post-commit", "sh ~/mine.sh")
    return "scripts/lint"


@pytest.mark.parametrize("set_up", [hooks_path, husky, linked_hook, through_an_untracked_script])
async def test_an_edited_hook_is_flagged_and_runs_only_with_consent(
    council, server, repo, home, set_up
):
    path = set_up(repo)
    id = await change_by(council, server, FIX, call("write", path=path, content=EDITED))
    change = council.runs.get(id).change
    assert [(flag.kind, flag.path) for flag in change.flags] == [("git-code", path)]
    rehearsal = await council.changes.rehearse(id)
    assert [code.path for code in rehearsal.edited_code] == [path]
    assert path in rehearsal.cautions[0]
    assert (await refusal(repo, council.changes.merge(id), "hook-consent")).files == [path]
    for request in (MergeRequest(skip_hooks=True), MergeRequest(commit=False)):
        await council.changes.merge(id, request)
        assert repo.read(path) == EDITED
        await council.changes.undo()
    assert not (home / "ran").exists()
    await council.changes.merge(id, MergeRequest(run_edited_code=True))
    assert (home / "ran").exists()


async def test_a_hook_that_landed_unrun_needs_consent_later_too(council, server, repo, home):
    path = hooks_path(repo)
    ids = [await change_by(council, server, bash(f"echo x > {name}")) for name in "abc"]
    edit = await change_by(council, server, call("write", path=path, content=EDITED))
    await council.changes.merge(ids[0])
    await council.changes.merge(edit, MergeRequest(skip_hooks=True))
    await refusal(repo, council.changes.merge(ids[1]), "hook-consent", path)
    await refusal(repo, council.changes.undo(ids[0]), "hook-consent", path)
    assert (await council.changes.undo(ids[0], skip_hooks=True)).commit
    # Its own revert runs the user's version, which it has put back.
    assert (await council.changes.undo(edit)).commit
    await council.changes.merge(edit, MergeRequest(skip_hooks=True))
    assert not (home / "ran").exists()
    await council.changes.merge(ids[1], MergeRequest(run_edited_code=True))
    assert (home / "ran").exists()
    assert (await council.changes.merge(ids[2])).status == "merged"


async def test_a_hook_that_runs_the_tests_would_run_any_edit(council, server, repo):
    install_hook(repo, "pre-commit", "exit 0; npm test")
    id = await change_by(council, server, FIX)
    assert council.runs.get(id).change.flags == []
    await refusal(repo, council.changes.merge(id), "hook-consent", "calc.py.*pre-commit hook")


@pytest.mark.parametrize(
    "command", ["./scripts/f.sh", '"$(git rev-parse --show-toplevel)"/scripts/f.sh %f']
)
async def test_only_the_users_version_of_a_filter_runs(council, server, repo, home, command):
    commit_scripts(repo, {"scripts/f.sh": f"{SH}sed s/dirty/clean/\n"})
    repo.commit("Filtered", {".gitattributes": "*.dat filter=f\n", "z.dat": "one\n"})
    for key in ("filter.f.clean", "filter.f.smudge"):
        repo.git("config", key, command)
    edits = [("scripts/f.sh", EDITED), ("z.dat", "dirty\n")]
    writes = (call("write", path=path, content=text) for path, text in edits)
    first = await change_by(council, server, *writes, check="true")
    server.script = in_order(FIX, finish())
    result = await (await council.follow_up(first, FollowUp(instructions="More")))
    id = result.execution_metadata.execution_id
    await council.cleanup(id)
    await council.changes.worktree(id)
    repo.commit("Meanwhile", {"other.txt": "x\n"})
    assert (await council.changes.rehearse(id)).check.status == "passed"
    for request in (MergeRequest(skip_hooks=True), MergeRequest(commit=False)):
        refused = await refusal(repo, council.changes.merge(id, request), "consent")
    await council.changes.merge(id, MergeRequest(left_out=LeftOut(files=set(refused.files))))
    assert repo.git("show", "HEAD:z.dat") == "clean"
    assert not (home / "ran").exists()


async def test_a_file_monitor_is_not_run_from_a_worktree(council, server, repo, home):
    commit_scripts(repo, {"monitor": f"{SH}exit 1\n"})
    repo.git("config", "core.fsmonitor", "./monitor")
    id = await change_by(council, server, call("write", path="monitor", content=EDITED))
    await refusal(repo, council.changes.merge(id), "consent", "core.fsmonitor")
    assert not (home / "ran").exists()
