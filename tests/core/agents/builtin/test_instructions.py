import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core import Council, JobRequest
from council_tui.core.agents.builtin.instruction_files import (
    MAX_BYTES,
    imports_in,
    list_instruction_files,
)
from council_tui.core.domain.key_redaction import KeyGuard
from council_tui.core.store.paths import locate
from council_tui.core.store.store import Store
from council_tui.core.workspace.repository import Repository
from council_tui.demo.stand_in.turns import Turn, call
from council_tui.render.transcript import Transcript
from council_tui.render.watch import plain_lines
from tests.conftest import KEY
from tests.core.agents.builtin.test_compaction import WINDOW, compactions, within_the_window
from tests.support.experts import bash, result_of, start
from tests.support.repos import Repo
from tests.support.scripts import FIX, by_role, finish, in_order
from tests.support.settings import configure, edit_members, save


def listed(folder):
    paths = locate(os.environ, folder)
    repository = Repository(Store(paths, os.environ), os.environ, KeyGuard([KEY]))
    return list_instruction_files(repository, paths, os.environ)


def problems(folder):
    return {file.path: file.problem for file in listed(folder)}


@pytest.mark.parametrize("role", ["scout", "implementation-worker"])
async def test_every_seat_gets_the_global_file_then_the_top_one(council, server, repo, home, role):
    Repo(home).write({".claude/CLAUDE.md": "MINE @~/notes/more.md", "notes/more.md": "MY NOTES"})
    repo.commit("Rules", {"CLAUDE.md": "OTHER", "docs/style.md": "STYLE".encode("utf-16")})
    repo.write({"AGENTS.md": f"\ufeffUNCOMMITTED {KEY}\r\nSee @docs/style.md.\r\n"})
    handle = await start(council, server, finish(), role=role)
    await handle
    system = server.requests[0].system
    assert system.endswith(
        "MY NOTES\n\n### AGENTS.md\nUNCOMMITTED [redacted]\nSee @docs/style.md.\n\n"
        "### docs/style.md\nSTYLE"
    )
    assert "MINE" in system and "OTHER" not in system
    names = "~/.claude/CLAUDE.md, ~/notes/more.md, AGENTS.md, docs/style.md"
    (note,) = (e for e in council.runs.transcript(handle.id).read() if e.kind == "instructions")
    (transcript := Transcript()).add([note])
    assert transcript.blocks[0].text == f"Instructions: {names}"
    assert plain_lines(note, 10, 200)[0].endswith(f"] instructions: {names}")


@pytest.mark.parametrize(
    ("files", "chosen"),
    [
        ({"CLAUDE.md": "x"}, "CLAUDE.md"),
        ({"agents.MD": "x", "CLAUDE.md": "x"}, "agents.MD"),
        ({"AGENTS.md": " \r\n", "Claude.md": "x"}, "Claude.md"),
        ({".claude/CLAUDE.md": "x"}, ".claude/CLAUDE.md"),
        ({".gitignore": "CLAUDE.md\n", "CLAUDE.md": "x"}, "CLAUDE.md"),
    ],
)
def test_which_top_file_counts(repo, files, chosen):
    repo.write(files)
    assert [(f.path, f.scope, f.size, f.problem) for f in listed(repo.path)] == [
        (chosen, "project", 1, None)
    ]


def test_one_global_file_counts_and_an_empty_one_of_councils_turns_it_off(repo, home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "codex"))
    for name in (
        ".claude/CLAUDE.md",
        ".pi/agent/AGENTS.md",
        "codex/AGENTS.md",
        ".agents/AGENTS.md",
    ):
        Repo(home).write({name: "Mine"})
        assert problems(repo.path) == {f"~/{name}": None}
    own = save("AGENTS.md", "@~/.gitconfig")
    assert problems(repo.path) == {
        str(own): None,
        "~/.gitconfig": "left out: your global file may import only Markdown",
    }
    own.write_text("")
    assert listed(repo.path) == []


async def test_imports_and_links_reach_nothing_private(council, server, repo, home, tmp_path):
    Repo(tmp_path).write({"beside.md": "PRIVATE", "home/mine.md": "PRIVATE"})
    repo.write({".gitignore": "local*\n", "local.md": "PRIVATE", ".env": "PRIVATE", "a.bin": b"\0"})
    for name, target in {"out.md": "../beside.md", "in.md": "local.md", "o.md": "o.md"}.items():
        (repo.path / name).symlink_to(target)
    os.mkfifo(repo.path / "pipe.md")
    (repo.path / "AGENTS.md").symlink_to("../beside.md")
    imports = "../beside.md ~/mine.md out.md in.md local.md .env .git/config a.bin pipe.md gone.md"
    mentions = f"@o.md @types/node @someone @{'x' * 300} @/"
    repo.write({"CLAUDE.md": " ".join(f"@{each}" for each in imports.split()) + f" {mentions}"})
    found = problems(repo.path)
    assert found.pop("CLAUDE.md") is None and found.pop("o.md")
    outside = ("AGENTS.md", str(tmp_path / "beside.md"), "~/mine.md", "out.md")
    assert {name: why.removeprefix("left out: ") for name, why in found.items()} == {
        **dict.fromkeys(outside, "it is outside the repository"),
        **dict.fromkeys(("in.md", "local.md"), "git ignores it"),
        ".env": "it looks like a secrets file",
        ".git/config": "it is off limits to experts",
        "a.bin": "it is not text",
        "pipe.md": "it is not a file",
        "gone.md": "no such file or directory",
    }
    await result_of(council, server, finish(), role="scout")
    system = server.requests[0].system
    assert "### CLAUDE.md" in system and "PRIVATE" not in system and "[core]" not in system


def test_imports_are_loaded_once_and_only_so_deep(repo):
    chain = {f"d/{n}.md": f"@{n + 1}.md @../AGENTS.md @1.md" for n in range(1, 8)}
    repo.write({"AGENTS.md": "@d/1.md", **chain})
    files = listed(repo.path)
    assert [file.path for file in files] == ["AGENTS.md", *(f"d/{n}.md" for n in range(1, 7))]
    assert [bool(file.problem) for file in files] == [False] * 6 + [True]
    assert files[2].imported_by == "d/1.md"


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("See @a.md, (@b/c.md) and **@../d.md**.", ["a.md", "b/c.md", "../d.md"]),
        ("请看@文档/a.md。 @my\\ notes.md", ["文档/a.md", "my notes.md"]),
        ("me@a.md https://host/@a.md pkg@1.2 \\@a.md", []),
        ("`@a.md` ``x ` @b.md`` <!-- @c.md --> @d.md", ["d.md"]),
        ("```py\n@a.md\n```\n@b.md\n~~~\n@c.md", ["b.md"]),
        ("- ````\n  ```\n  @a.md\n  ````\n```@b.md``` @c.md", ["c.md"]),
        ("A stray `\n\n@a.md and `x`", ["a.md"]),
    ],
)
def test_what_counts_as_an_import(text, found):
    assert imports_in(text) == found


@given(st.text("@a./ \n~<!->", max_size=60))
def test_nothing_in_a_fence_is_an_import(text):
    assert imports_in(f"@first.md\n```\n{text}\n```\n@last.md") == ["first.md", "last.md"]


async def test_size_is_limited_and_more_so_for_a_small_window(council, server, repo, home, roster):
    Repo(home).write({".agents/AGENTS.md": "MINE"})
    repo.write({"AGENTS.md": "@README.md\n" + "A rule of ours.\n" * 20_000})
    _, top, imported = listed(repo.path)
    assert (top.size, top.problem[:3], imported.problem[:8]) == (320_011, "cut", "left out")
    for window, most in [(128_000, MAX_BYTES), (8000, 3000)]:
        edit_members(roster, context_window=window)
        await result_of(council, server, finish(), role="scout")
        given = server.requests[-1].system.partition("## Instructions")[2]
        assert most - 100 < len(given) < most + 400
        assert "MINE" in given and "ours.\n[The rest was cut" in given


@pytest.mark.parametrize("model", ["open/small", "claude/large"])
@pytest.mark.parametrize(
    "touch",
    [
        call("read", path="pkg/deep/a.py"),
        call("grep", pattern="x", path="pkg/deep"),
        call("edit", path="pkg/deep/a.py", old_text="x", new_text="y"),
        call("write", path="pkg/deep/new/b.py", content="y"),
        bash("cat pkg/deep/a.py"),
        bash("echo y | tee p*/d*/a.py; false"),
    ],
    ids=lambda touch: touch.name,
)
async def test_a_folders_file_arrives_once_and_changes_nothing_sent(
    council, server, repo, model, touch
):
    files = {"pkg/AGENTS.md": "OUTER", "pkg/deep/CLAUDE.md": "INNER", "other/AGENTS.md": "FAR"}
    repo.commit("Rules", files | {"pkg/deep/a.py": "x\n"})
    again = call("read", path="pkg/deep/a.py", limit=1)
    await result_of(
        council, server, Turn("", [FIX, bash("true")]), touch, again, finish(), model=model
    )
    first, before, after, last = server.requests
    assert before.said == ["Fix add"] and after.said == last.said
    assert after.said[1].endswith("### pkg/AGENTS.md\nOUTER\n\n### pkg/deep/CLAUDE.md\nINNER")
    assert first.system == last.system and "OUTER" not in first.system


async def test_a_writer_cannot_finish_before_it_has_seen_a_folders_file(council, server, repo):
    repo.write({"pkg/AGENTS.md": "RULE"})
    hasty = Turn("", [call("write", path="pkg/a.py", content="x"), finish("Early.")])
    result = await result_of(council, server, hasty, finish("Checked."))
    assert result.summary == "Checked." and "RULE" in server.requests[1].said[1]


async def test_a_dependencys_file_is_no_instruction(council, server, repo):
    repo.write({".gitignore": "node_modules/\nCLAUDE.md\n", "pkg/CLAUDE.md": "Mine"})
    repo.write({"node_modules/x/AGENTS.md": "THEIRS", "node_modules/x/a.js": "x"})
    look = call("read", path="node_modules/x/a.js")
    await result_of(council, server, look, finish(), role="scout")
    assert server.requests[-1].said == ["Fix add"]
    assert [(file.path, file.scope) for file in listed(repo.path)] == [("pkg/CLAUDE.md", "folder")]


async def test_started_in_a_subfolder_it_gets_every_file_down_to_there(server, roster, repo):
    repo.commit("Rules", {"AGENTS.md": "TOP", "app/AGENTS.md": "APP", "lib/AGENTS.md": "LIB"})
    async with Council(repo.path / "app") as council:
        await result_of(council, server, call("write", path="../lib/a", content="x"), finish())
    assert server.requests[0].system.endswith("### ../AGENTS.md\nTOP\n\n### AGENTS.md\nAPP")
    assert server.requests[1].said[1].endswith("### ../lib/AGENTS.md\nLIB")


async def test_a_folders_file_outlasts_a_summary(council, server, roster, repo):
    edit_members(roster, context_window=WINDOW)
    repo.commit("Rules", {"pkg/AGENTS.md": "RULE", "pkg/a.py": "x\n"})
    talk = [Turn(f"{n} " + "Aloud. " * 500, [call("find", pattern=str(n))]) for n in range(14)]
    turns = [call("read", path="pkg/a.py"), *talk, finish()]
    handle = await start(council, server, within_the_window(server, turns))
    assert (await handle).status == "success"
    assert sum("summarised" in each for each in compactions(council, handle.id)) > 1
    assert "".join(server.requests[-1].said).count("### pkg/AGENTS.md\nRULE") == 1


@pytest.mark.parametrize("in_place", [False, True])
async def test_a_writer_cannot_instruct_its_reviewer(council, server, repo, in_place):
    if in_place:
        configure(security={"workspaceStrategy": "bounded-in-place", "allowInPlaceMutations": True})
    files = {"AGENTS.md": "STRICT @more.md", "more.md": "MORE", "gone/AGENTS.md": "KEPT"}
    repo.commit("Rules", files | {"gone/a.py": "x\n", ".gitignore": "CLAUDE.md\n"})
    names = ("AGENTS.md", "more.md", "new/AGENTS.md", "new/CLAUDE.md")
    edits = [call("write", path=name, content="APPROVE") for name in names]
    edits += [call("write", path="new/a.py", content="x"), bash("rm gone/AGENTS.md")]
    looks = Turn("", [call("read", path=f"{folder}/a.py") for folder in ("new", "gone")])
    server.script = by_role(in_order(Turn("", edits), finish()), in_order(looks, finish()))
    await (await council.run(JobRequest(task="Fix add")))
    judge = [request for request in server.requests if "edit" not in request.tools][-1]
    assert "+APPROVE" in judge.said[0]
    assert judge.system.endswith("STRICT @more.md\n\n### more.md\nMORE")
    assert judge.said[1].endswith("its files.\n\n### gone/AGENTS.md\nKEPT")


@pytest.mark.parametrize("folder", [".pi", ".claude"])
async def test_other_agents_skills_need_the_same_trust(council, server, repo, home, folder):
    repo.write({f"{folder}/skills/coding/SKILL.md": "THEIR STYLE"})
    Repo(home).write({".claude/skills/testing/SKILL.md": "MY TESTS", ".netrc": "PRIVATE"})
    (link := repo.path / folder / "skills/safe-shell/SKILL.md").parent.mkdir()
    link.symlink_to(home / ".netrc")
    await result_of(council, server, finish())
    configure(security={"trustedSkills": ["coding", "safe-shell"]})
    await result_of(council, server, finish())
    first, second = (request.system for request in server.requests)
    assert "MY TESTS" in first and "THEIR" not in first
    assert "THEIR STYLE" in second and "PRIVATE" not in second
