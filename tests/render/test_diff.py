import os

import pytest
from rich.cells import cell_len

from council_tui.core import LeftOut
from council_tui.core.domain.key_redaction import KeyGuard
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.git.diff import read_diff
from council_tui.render.cells import text_of
from council_tui.render.diff import diff_blocks
from council_tui.render.palette import DARK, Palette

PALETTE = Palette(DARK)


@pytest.fixture
def draw(repo):
    """The rows of the diff that git finds between the last commit and the folder with `files`."""

    def draw(files, *, split=False, left_out=None):
        base = repo.git("rev-parse", "HEAD")
        git = Git(repo.path, KeyGuard(environ=os.environ), os.environ)
        diff = read_diff(git, base, repo.commit("Next", files))
        blocks = diff_blocks(diff, left_out, [], split=split)
        return [row for block in blocks for row in block.rows(61, PALETTE)]

    return draw


def texts(rows):
    return [text_of(row.segments).rstrip() for row in rows]


def test_a_unified_diff_numbers_both_sides_and_marks_the_changed_word(draw):
    rows = draw({"calc.py": "def add(a, b):\n    return a + b\n"})
    assert texts(rows) == [
        "calc.py  +1 −1",
        "@@ 1 of 1",
        "  1   1   def add(a, b):",
        "  2     -     return a - b",
        "      2 +     return a + b",
    ]
    marks = PALETTE.added_word.bgcolor, PALETTE.removed_word.bgcolor
    segments = [each for row in rows for each in row.segments if each.style]
    assert [each.text for each in segments if each.style.bgcolor in marks] == ["-", "+"]
    colours = {each.text: each.style.color for each in segments}
    assert colours["def"] == colours["return"] != colours["add"]


def test_side_by_side_the_divider_stays_in_one_column_beside_chinese(repo, draw):
    repo.commit("Notes", {"notes.md": "标题\n金额一律以分为单位，不取整，也不进位\nend\n"})
    rows = texts(draw({"notes.md": "标题\nshort\n多一行\nend\n"}, split=True))[2:]
    assert {cell_len(row.partition("│")[0]) for row in rows} == {30}
    assert [[side.strip() for side in row.split("│")] for row in rows[1:4]] == [
        ["2 - 金额一律以分为单位，不取", "2 + short"],
        ["整，也不进位", ""],
        ["", "3 + 多一行"],
    ]


def test_renames_binaries_modes_and_deletions_are_named(repo, draw):
    repo.commit("More", {"run.sh": "true\n", "gone.txt": "bye\n"})
    repo.git("mv", "README.md", "说明.md")
    repo.git("rm", "--quiet", "gone.txt")
    (repo.path / "run.sh").chmod(0o755)
    (repo.path / "link").symlink_to("calc.py")
    assert set(texts(draw({"logo.png": b"\x00\x01"}))) >= {
        "README.md → 说明.md  renamed",
        "gone.txt  deleted file +0 −1",
        "link  new symlink +1 −0",
        "logo.png  new file, binary",
        "run.sh  mode 100644 → 100755 (executable)",
    }


def test_a_change_that_is_otherwise_invisible_is_spelt_out(repo, draw):
    repo.commit("Plain", {"a.txt": "one\ntwo\nthree\n"})
    rows = texts(draw({"a.txt": "one\r\nt\u200bwo\nthree"}))
    assert [row.partition("+ ")[2] for row in rows[-3:]] == [
        "one␍",
        "t<U+200B>wo",
        "three (no newline)",
    ]


def test_what_is_left_out_says_so_in_words(draw):
    rows = texts(draw({"calc.py": "pass\n"}, left_out=LeftOut(files={"calc.py"})))
    assert rows[0] == "[ ] calc.py  +1 −2  left out"
