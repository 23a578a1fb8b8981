import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core.agents.builtin.tools.text_files import decode
from tests.conftest import KEY
from tests.support.repos import Repo

CHINESE = "计算两个数的和，并返回结果"
# The encoding, how the file begins, a comment in it, and one to add.
FILES = [
    ("gbk", "# coding: gbk\r\n", CHINESE, "新增的说明"),
    ("cp932", "# coding: cp932\r\n", "これは合計を計算して表示する関数です", "新しい説明"),
    ("cp1252", "# coding=cp1252\r\n", "Le café était fermé à côté de l’église", "Où ça? 5 €"),
    *((wide, "\ufeff", CHINESE, "新 🙂") for wide in ("utf-16-le", "utf-16-be", "utf-32-le")),
    ("utf-16-le", "", CHINESE, "新增"),
]


@pytest.mark.parametrize(
    ("encoding", "mark", "comment", "added"), FILES, ids=lambda x: ascii(x)[:12]
)
async def test_every_tool_keeps_a_files_encoding(use, repo, encoding, mark, comment, added):
    def saved(*lines):
        return (mark + "".join(f"{line}\r\n" for line in lines)).encode(encoding)

    path = repo.path / "src/a.ps1"
    repo.write({"src/a.ps1": saved(f"# {comment}", "$total = 1"), "src/b.txt": "total\n"})
    shown = (await use("read", path="src/a.ps1")).text
    line = mark.count("\n") + 1
    assert shown.split("\n")[-2:] == [f"{line}\t# {comment}", f"{line + 1}\t$total = 1"]
    for arguments in ({"pattern": comment[2:5]}, {"pattern": "^# [^c]", "path": "src/a.ps1"}):
        assert (await use("grep", **arguments)).text == f"src/a.ps1:{line}:# {comment}"
    found = await use("grep", pattern="TOTAL", path="src", ignore_case=True)
    assert found.text == f"src/a.ps1:{line + 1}:$total = 1\nsrc/b.txt:1:total"
    done = await use("edit", path="src/a.ps1", old_text=comment, new_text=f"{comment}\n# {added}")
    assert path.read_bytes() == saved(f"# {comment}", f"# {added}", "$total = 1"), done.text
    done = await use("write", path="src/a.ps1", content=f"{mark}# {added}\n")
    assert path.read_bytes() == saved(f"# {added}"), done.text


@pytest.mark.parametrize(
    ("content", "added", "says"),
    [
        (f"# coding: gbk\nx # {CHINESE}".encode("gbk"), "🙂", "is in gbk, which has no 🙂"),
        (f"x # {CHINESE}".encode("gbk"), "新增", "could corrupt it"),
        (b"x # caf\xe9", "中文", "could corrupt it"),
        ("x # テスト".encode("cp932"), "新しい", "could corrupt it"),
        ("x # Функция вычисляет сумму".encode("cp1251"), "Новое", "could corrupt it"),
        (b"x \x81\xff\x90\x8d\xff\x98\x9d", "é", "could corrupt it"),
    ],
)
async def test_what_might_mix_encodings_is_refused(use, repo, content, added, says):
    repo.write({"a.txt": content})
    edit = await use("edit", path="a.txt", old_text="x", new_text=added)
    write = await use("write", path="a.txt", content=added)
    assert says in edit.text and says in write.text
    assert (repo.path / "a.txt").read_bytes() == content
    assert (await use("edit", path="a.txt", old_text="x", new_text="ascii")).ok
    assert (repo.path / "a.txt").read_bytes() == content.replace(b"x", b"ascii", 1)


@pytest.mark.parametrize(
    "heading",
    [
        "#!/bin/python\n# -*- coding: gbk -*-",
        '<?xml version="1.0" encoding="GBK"?>',
    ],
)
async def test_a_declared_encoding_counts_until_the_declaration_changes(use, repo, heading):
    repo.write({"a": f"{heading}\nNAME\n"})
    await use("edit", path="a", old_text="NAME", new_text="名")
    await use("edit", path="a", old_text="名", new_text="名称")
    assert (repo.path / "a").read_bytes() == f"{heading}\n名称\n".encode("gbk")
    await use("edit", path="a", old_text="GBK" if "GBK" in heading else "gbk", new_text="utf-8")
    assert repo.read("a").endswith("\n名称\n")


async def test_code_that_mentions_an_encoding_declares_none(use, repo):
    await use("write", path="a.py", content='open("名", encoding="gbk")\n')
    assert "名" in repo.read("a.py")


async def test_a_character_with_two_codes_keeps_its_own(use, repo):
    content = "これは合計を計算して表示する関数です x ".encode("cp932") + b"\xfa\x40\xee\xef\n"
    repo.write({"a.txt": content})
    assert (await use("edit", path="a.txt", old_text="x", new_text="y")).ok
    assert (repo.path / "a.txt").read_bytes() == content.replace(b"x", b"y")


async def test_a_file_that_names_no_encoding_is_shown_by_a_guess(use, repo):
    comment = "这个函数用来计算两个数的和，然后把结果返回给调用的人。"
    comment += "如果输入不是数字，我们就报告一个错误。"
    repo.write({"a.c": f"// {comment}\nint x;\n".encode("gbk")})
    shown = (await use("read", path="a.c")).text
    assert comment in shown and "which is a guess" in shown
    assert (await use("grep", pattern="两个数")).text == f"a.c:1:// {comment}"
    assert (await use("edit", path="a.c", old_text="x;", new_text="x; // 结果")).ok
    assert (repo.path / "a.c").read_bytes() == f"// {comment}\nint x; // 结果\n".encode("gbk")


@given(
    st.sampled_from([b"", b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf", b"# coding: cp932\n"]),
    st.binary(max_size=40)
    | st.builds(
        lambda text, file: text.encode(file[0], "ignore"), st.text(), st.sampled_from(FILES)
    ),
)
def test_any_text_file_encodes_back_to_its_bytes(start, rest):
    file = decode(data := start + rest)
    assert file is None or file.bytes_for(file.text, "a") == data


async def test_grep_in_other_encodings_keeps_to_the_same_bounds(use, repo, tmp_path):
    private = "needle private".encode("utf-16")
    Repo(tmp_path / "beside").write({"a.txt": private})
    repo.commit("More", {".gitignore": "build/\n", "moved/a.txt": "x"})
    (repo.path / "moved/a.txt").unlink()
    (repo.path / "moved").rmdir()
    (repo.path / "moved").symlink_to("../beside")
    (repo.path / "link").symlink_to("../beside/a.txt")
    repo.write({"build/.env": private, "build/a.log": f"needle {KEY}".encode("utf-16")})
    assert (await use("grep", pattern="needle")).text == "No matches."
    found = await use("grep", pattern="needle", path="build")
    assert found.text == "build/a.log:1:needle [redacted]"
    assert (await use("grep", pattern="needle", path="build", glob="x/*.log")).text == "No matches."
