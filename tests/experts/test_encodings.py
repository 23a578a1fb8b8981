import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core.experts.tools.text_files import decode
from tests.conftest import KEY
from tests.support.repos import Repo

CHINESE = "计算两个数的和，并返回结果"
JAPANESE = (
    "設定ファイルを読み込みます。 指定された名前が見つからない場合は 標準の値を使います。 "
    "この関数は 入力の各行を調べて 結果を出力します。 失敗した時は エラーを返します。"
)
# The encoding, a byte order mark, a comment in the file, and one to add.
FILES = [
    ("gbk", "", CHINESE, "新增的说明"),
    ("cp932", "", "これは合計を計算して表示する関数です", "新しい説明"),
    ("euc_jp", "", JAPANESE, "新しい説明"),
    ("big5", "", "這是一個測試檔案，用於檢查編碼是否正確", "新增的說明"),
    ("cp949", "", "이 함수는 두 수의 합을 계산하고 그 결과를 반환합니다", "새로운 설명"),
    ("cp1252", "", "Le café était fermé à côté de l’église", "Où ça? 5 €"),
    ("cp1252", "", "Größe der Datei prüfen", "Änderung"),
    ("cp1250", "", "Příliš žluťoučký kůň úpěl ďábelské ódy", "Řeč"),
    ("cp1251", "", "Функция вычисляет сумму двух чисел", "Новое описание"),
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
    assert shown.split("\n")[:2] == [f"1\t# {comment}", "2\t$total = 1"]
    for arguments in ({"pattern": comment[2:5]}, {"pattern": "^# [^C]", "path": "src/a.ps1"}):
        assert (await use("grep", **arguments)).text == f"src/a.ps1:1:# {comment}"
    found = await use("grep", pattern="TOTAL", path="src", ignore_case=True)
    assert found.text == "src/a.ps1:2:$total = 1\nsrc/b.txt:1:total"
    done = await use("edit", path="src/a.ps1", old_text=comment, new_text=f"{comment}\n# {added}")
    assert path.read_bytes() == saved(f"# {comment}", f"# {added}", "$total = 1"), done.text
    done = await use("write", path="src/a.ps1", content=f"# {added}\n")
    assert path.read_bytes() == saved(f"# {added}"), done.text


@pytest.mark.parametrize(
    ("content", "added", "says"),
    [
        (f"x # {CHINESE}".encode("gbk"), "🙂", "is in gbk, which has no 🙂"),
        (b"x # caf\xe9", "中文", "which has no 中"),
        (b"x # Copyright \xa9", "日本語", "which has no 日"),
        ("x # テスト".encode("cp932"), "é", "Nothing was changed"),
        ("x # 中".encode("gbk"), "日本", "uncertain"),
        (b"x \x81\xff\x90\x8d\xff\x98\x9d", "é", "uncertain"),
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
        '<!doctype html>\n<meta charset="gbk">',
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
    assert (await use("edit", path="a.txt", old_text="x", new_text="説明")).ok
    assert (repo.path / "a.txt").read_bytes() == content.replace(b"x", "説明".encode("cp932"))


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
