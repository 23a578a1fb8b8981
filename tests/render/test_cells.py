"""No text breaks a pane's width, or reaches the terminal as anything but text."""

import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.segment import Segment

from council_tui.core import Diff, FileDiff, Hunk, LeftOut, LineComment
from council_tui.render.blocks import Entry, Paragraph, Shaded
from council_tui.render.cells import displayable, revealed, text_of, wrap
from council_tui.render.diff import diff_blocks
from council_tui.render.markdown import Narration
from council_tui.render.palette import DARK, Palette
from council_tui.render.transcript import Markdown
from tests.support.texts import hostile_text

PALETTE = Palette(DARK)
widths = st.integers(1, 30) | st.sampled_from([51, 80, 200])


def assert_fits(blocks, width):
    for block in blocks:
        rows = block.rows(width, PALETTE)
        assert rows
        for row in rows:
            # Textual measures segment by segment, and a terminal the row as a whole.
            assert sum(segment.cell_length for segment in row.segments) == width
            assert cell_len(text := text_of(row.segments)) == width
            assert not {"Cc", "Cs", "Zl", "Zp"} & set(map(unicodedata.category, text))
            assert "\u202e" not in text


@settings(max_examples=300)
@given(hostile_text, hostile_text, widths)
def test_every_row_of_a_transcript_or_list_is_exactly_as_wide_as_its_pane(text, other, width):
    assert_fits(
        [
            Paragraph(text, sign="◆"),
            Entry([(text, "plain")], [(other, "muted")], note=other),
            Narration(text),
            Markdown(text, "✓"),
            Markdown(f"a|b\n-|-:\n{text}|{other}"),
            Narration(text, reasoning=True),
            Narration(text, language="python"),
            Shaded(other, text, text, glimpse=True),
            Shaded("read", other, text, [(other, "good")], unfolded=True),
        ],
        width,
    )


@settings(max_examples=200)
@given(hostile_text, hostile_text, widths, st.booleans(), st.booleans())
def test_every_row_of_a_diff_is_exactly_as_wide_as_its_pane(old, new, width, split, is_out):
    lines = [
        f"{sign}{line}\n"
        for sign, text in ((" ", old), ("-", old), ("+", new + old))
        for line in text.split("\n")
    ]
    path = f"{new}.py"
    file = FileDiff("renamed", path, old, "100644", "100755", "a", "b")
    file.hunks.append(Hunk(998, 998, old, lines))
    left_out = LeftOut.model_construct(files={path} if is_out else set(), hunks=set())
    comment = LineComment.model_construct(path=path, line=1, quote="", text=new)
    assert_fits(diff_blocks(Diff("a", "b", [file]), left_out, [comment], split=split), width)


@given(hostile_text, st.integers(2, 40), st.booleans())
def test_wrapping_loses_nothing(text, width, words):
    line = displayable(text).replace("\n", " ")
    rows = wrap([Segment(line)], width, words=words)
    assert "".join(row.text + row.ending for row in rows) == f"{line}\n"
    assert all(text_of(row.segments).startswith(row.text) for row in rows)


def wrapped(text, width):
    return [row.text.rstrip() for row in wrap([Segment(text)], width)]


def test_english_breaks_at_spaces_and_chinese_between_characters():
    assert wrapped("the retry path holds", 10) == ["the retry", "path holds"]
    assert wrapped("先看cart的折扣逻辑", 11) == ["先看cart的", "折扣逻辑"]


def test_chinese_punctuation_never_starts_a_row():
    assert wrapped("先看一下，再改", 8) == ["先看一", "下，再改"]


def test_what_a_person_approves_spells_out_what_is_hidden():
    assert revealed("rm\x1b[2K\u202e\udcff") == "rm␛[2K<U+202E>\\xff"
    assert displayable("rm\x1b[2K -r") == "rm -r"
