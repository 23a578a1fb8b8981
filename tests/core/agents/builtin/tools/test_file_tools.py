import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import KEY
from tests.support.experts import CALC_AS_READ
from tests.support.repos import Repo


async def test_read_pages_through_a_file_with_numbered_lines(use, repo):
    repo.write({"a.txt": "\ufeffone\r\ntwo\r\nthree", "empty": ""})
    assert (await use("read", path="a.txt")).text == "1\tone\n2\ttwo\n3\tthree"
    page = await use("read", path="a.txt", offset="2", limit=1)
    assert page.text == "2\ttwo\n[Lines 2-2 of 3. Go on with offset 3.]"
    assert (await use("read", path="empty", limit=None)).text == "(empty file)"


async def test_read_is_bounded_and_never_cuts_a_key_in_half(use, repo):
    repo.write({"long.txt": f"{'x' * 1985}{KEY}{'y' * 5000}\n" * 100})
    text = (await use("read", path="long.txt")).text
    assert len(text) < 41_000
    assert "line cut" in text
    assert "Go on with offset" in text
    assert KEY[:10] not in text


async def test_what_cannot_be_read_says_why(use, repo):
    repo.write({"src/deep.py": "x\n", "a.bin": b"\0\1", "huge": ""})
    os.truncate(repo.path / "huge", 17 * 1024 * 1024)
    os.mkfifo(repo.path / "pipe")
    for arguments, says in [
        ({"path": "src"}, "Use ls"),
        ({"path": "a.bin"}, "binary"),
        ({"path": "huge"}, "over 16 MiB"),
        ({"path": "pipe"}, "not a regular file"),
        ({"path": "lib/deep.py"}, "Use the path src/deep.py"),
        ({"path": "calc.py", "offset": 9}, "only 2 lines"),
        ({"path": "a\0b"}, "not a valid path"),
        ({"path": "x" * 300}, "too long"),
        ({"file": "calc.py"}, "read takes: path, offset, limit"),
    ]:
        outcome = await use("read", **arguments)
        assert (outcome.ok, says in outcome.text) == (False, True), outcome.text


async def test_ls_find_and_grep(use, repo):
    repo.commit(
        "More", {".gitignore": "build/\n", "src/a.ts": "add(1)\n", "文 档/b.md": "add 加\n"}
    )
    repo.write({"src/new.tsx": "add(22)\n", "build/out.ts": "add(3)\n", "c.bin": b"add\0"})
    (repo.path / "README.md").unlink()
    for tool, arguments, expected in [
        ("ls", {}, ".gitignore\nbuild/\nc.bin\ncalc.py\nsrc/\n文 档/"),
        ("ls", {"path": "src"}, "a.ts\nnew.tsx"),
        ("find", {"pattern": "*.ts"}, "src/a.ts"),
        ("find", {"pattern": "**/*.{py,tsx}"}, "calc.py\nsrc/new.tsx"),
        ("find", {"pattern": "new", "path": "src"}, "src/new.tsx"),
        ("find", {"pattern": "README"}, "No files match."),
        ("grep", {"pattern": r"add\([0-9]+\)"}, "src/a.ts:1:add(1)\nsrc/new.tsx:1:add(22)"),
        ("grep", {"pattern": "add", "glob": "*.{md,ts}"}, "src/a.ts:1:add(1)\n文 档/b.md:1:add 加"),
        ("grep", {"pattern": "加", "path": "文 档", "glob": "**/*.md"}, "文 档/b.md:1:add 加"),
        ("grep", {"pattern": "- b", "path": "calc.py"}, "calc.py:2:    return a - b"),
        ("grep", {"pattern": "--help"}, "No matches."),
    ]:
        assert (await use(tool, **arguments)).text == expected, arguments
    assert "search failed" in (await use("grep", pattern="(")).text


async def test_grep_reaches_what_it_is_pointed_at(use, repo):
    Repo.create(repo.path / "vendor", {"lib.txt": "needle\n"})
    repo.write({"kept.log": "needle\n"})
    repo.git("add", "kept.log")
    repo.write({".gitignore": "*.log\nbuild/\n", "build/out.js": "needle\n"})
    repo.write({"build/.env": "needle\n", "other.log": "needle\n"})
    for path, found in [
        ("vendor", "vendor/lib.txt"),
        ("vendor/lib.txt", "vendor/lib.txt"),
        ("kept.log", "kept.log"),
        ("other.log", "other.log"),
        ("build", "build/out.js"),
    ]:
        assert (await use("grep", pattern="needle", path=path)).text == f"{found}:1:needle"
    assert (await use("find", pattern="*.js", path="build")).text == "build/out.js"
    assert not (await use("grep", pattern="needle", path="build", glob="../../*.log")).ok


async def test_a_huge_matching_line_does_not_hide_the_rest(use, repo):
    repo.write({"src/a.min.js": "hit" * 20_000, "src/b.js": "hit\n"})
    first, *rest = (await use("grep", pattern="hit", path="src")).text.split("\n")
    assert (first[:18], len(first) < 400) == ("src/a.min.js:1:hit", True)
    assert rest == ["src/b.js:1:hit", "[More match. Narrow the search.]"]


async def test_long_listings_are_cut(use, repo):
    repo.write({f"many/{number}": "hit\n" for number in range(510)})
    assert (await use("ls", path="many")).text.endswith("[10 more]")
    for outcome in (await use("find", pattern="many/*"), await use("grep", pattern="hit")):
        assert outcome.text.split("\n")[200:] == ["[More match. Narrow the search.]"]


around = st.lists(st.sampled_from([b"a", b"\n", b"\r\n", b"\xd6\xd0", b"\xff", "文".encode()]))


@given(st.sampled_from([b"", b"\xef\xbb\xbf"]), around, around, st.sampled_from([b"\n", b"\r\n"]))
async def test_an_edit_changes_only_the_bytes_it_names(use, repo, bom, head, tail, ending):
    def file(*lines):
        return bom + b"".join(head) + b"".join(line + ending for line in lines) + b"".join(tail)

    repo.write({"a.txt": file(b"FIRST", b"LAST")})
    # What may be added to a file that is not UTF-8 depends on its encoding.
    new = "新" if bom or not {b"\xd6\xd0", b"\xff"} & {*head, *tail} else "NEW"
    outcome = await use("edit", path="a.txt", old_text="FIRST\nLAST", new_text=f"FIRST\n{new}\nEND")
    assert (outcome.added, outcome.removed) == (2, 1)
    assert (repo.path / "a.txt").read_bytes() == file(b"FIRST", new.encode(), b"END")


async def test_an_edit_that_cannot_be_made_changes_nothing(use, repo):
    content = b"same\nsame\ncaf\xe9\n" + f"其余是中文\nkey = {KEY}\n".encode()
    repo.write({"a.txt": content})
    for tool, arguments, says in [
        ("edit", {"old_text": "absent", "new_text": "x"}, "copy the text exactly"),
        ("edit", {"old_text": "same", "new_text": "x"}, "more than once"),
        ("edit", {"old_text": "caf", "new_text": "caf"}, "nothing would change"),
        ("edit", {"old_text": "", "new_text": "x"}, "Bad arguments"),
        ("edit", {"old_text": "caf\ufffd", "new_text": "x"}, "without it"),
        ("edit", {"old_text": "key = [redacted]", "new_text": "x"}, "without it"),
        ("write", {"content": "key = [redacted]\n"}, "placeholder"),
        ("write", {"content": "caf\ufffd\n"}, "not UTF-8"),
    ]:
        outcome = await use(tool, path="a.txt", **arguments)
        assert (outcome.ok, says in outcome.text) == (False, True), outcome.text
        assert (repo.path / "a.txt").read_bytes() == content


async def test_write_makes_folders_and_keeps_a_files_conventions(use, repo):
    repo.write({"a.bat": "\ufeffold\r\n", ".gitignore": "*.log\n"})
    (repo.path / "a.bat").chmod(0o755)
    assert (await use("write", path="a.bat", content="one\ntwo\n")).text == "Wrote a.bat."
    assert repo.read("a.bat") == "\ufeffone\r\ntwo\r\n"
    assert os.access(repo.path / "a.bat", os.X_OK)
    assert (await use("write", path="x/y/-z", content="")).ok
    assert repo.read("x/y/-z") == ""
    assert "will not be kept" in (await use("write", path="a.log", content="x")).text
    for path in ("x", "calc.py/inside"):
        assert not (await use("write", path=path, content="x")).ok


def every_call(path):
    yield from ((tool, {"path": path}) for tool in ("read", "ls"))
    yield from ((tool, {"path": path, "pattern": "."}) for tool in ("grep", "find"))
    yield "edit", {"path": path, "old_text": "private", "new_text": "x"}
    yield "write", {"path": path, "content": "x"}
    yield "git_history", {"path": path, "action": "blame"}


@pytest.mark.parametrize(
    ("path", "says"),
    [
        ("../beside/file", "outside the project"),
        ("{beside}/file", "outside the project"),
        ("to_file", "outside the project"),
        ("to_folder/file", "outside the project"),
        ("dangling", "outside the project"),
        ("loop/../to_file", "loop of links|outside the project"),
        (".git/config", "off limits"),
        (".GIT/config", "off limits"),
        ("to_git/config", "off limits"),
        (".env.local", "secrets file"),
        ("to_env", "secrets file"),
    ],
)
async def test_every_file_tool_is_confined(use, repo, tmp_path, path, says):
    beside = Repo(tmp_path / "beside")
    beside.write({"file": "private\n"})
    repo.write({".gitignore": ".env*\n", ".env.local": "private\n"})
    links = {"to_file": "../beside/file", "to_folder": "../beside", "dangling": "../beside/new"}
    for name, target in (
        links | {"to_git": ".git", "to_env": ".env.local", "loop": "loop"}
    ).items():
        (repo.path / name).symlink_to(target)

    for tool, arguments in every_call(path.format(beside=beside.path)):
        outcome = await use(tool, **arguments)
        assert not outcome.ok
        assert any(words in outcome.text for words in says.split("|")), outcome.text
    assert (await use("grep", pattern="private")).text == "No matches."
    assert [each.name for each in beside.path.iterdir()] == ["file"]
    assert beside.read("file") == repo.read(".env.local") == "private\n"


async def test_paths_inside_the_project_work_however_they_are_spelt(tools_at, repo):
    repo.commit("More", {"src/a.py": "x\n", ".env.example": "NAME=\n"})
    (repo.path / "alias").symlink_to("calc.py")
    use = tools_at(repo.path / "src")
    for path in ("../calc.py", str(repo.path / "calc.py"), "../alias"):
        assert (await use("read", path=path)).text == CALC_AS_READ
    assert (await use("read", path="../.env.example")).text == "1\tNAME="
    assert (await use("grep", pattern="def", path="..")).text == "../calc.py:1:def add(a, b):"


async def test_outside_git_every_file_named_like_a_secret_is_hidden(tools_at, tmp_path):
    folder = Repo(tmp_path / "plain")
    secrets = [".env", "certs/Server.KEY", "id_rsa", "credentials.json"]
    folder.write(dict.fromkeys([*secrets, "notes.txt"], "word\n"))
    use = tools_at(folder.path)
    assert (await use("grep", pattern="word")).text == "notes.txt:1:word"
    assert (await use("find", pattern="*.txt")).text == "notes.txt"
    for name in secrets:
        assert "secrets file" in (await use("read", path=name)).text


async def test_git_history_reads_and_takes_no_options(use, repo):
    repo.commit("Second", {"README.md": "changed\n"})
    assert (await use("git_history", action="log", path="calc.py")).text.endswith("user: First")
    assert "+changed" in (await use("git_history", action="show", revision="HEAD")).text
    assert "return a - b" in (await use("git_history", action="blame", path="calc.py")).text
    for revision in ("--output=written", "HEAD:calc.py", "nowhere"):
        assert not (await use("git_history", action="show", revision=revision)).ok
    assert not (await use("git_history", action="reset")).ok
    assert repo.git("status", "--porcelain") == ""
