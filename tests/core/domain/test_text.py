import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core.domain.text import (
    clean,
    clip,
    gap_marker,
    keep_ends,
    keep_tail,
    listing,
    one_line,
    plural,
)

HOSTILE = st.text(st.sampled_from("\x1b[]m;0\x07\x9b\x9d\x9c\r\n\t\\a中\u202e\u2028\udc80\x7f"))
MIXED = st.text(st.sampled_from("aé中🙂\n"), max_size=120)


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        ("\x1b[1;31mred\x1b[0m", "red"),
        ("\x1b[32mok\x1b(B\x1b[m", "ok"),
        ("\x1b]0;title\x07after", "after"),
        ("\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\", "link"),
        ("\x9b2Jwiped", "wiped"),
        ("a\r\nb\rc\u2028d", "a\nb\nc\nd"),
        ("left\u202eright\x00\x7f", "leftright"),
        ("name\udce9", "name\ufffd"),
        ("\t中文 👩‍💻 [bold]\n", "\t中文 👩‍💻 [bold]\n"),
    ],
)
def test_clean_leaves_only_what_is_meant_to_be_read(raw, shown):
    assert clean(raw) == shown


@given(HOSTILE)
def test_no_control_survives_cleaning(text):
    cleaned = clean(text)
    kinds = {unicodedata.category(char) for char in cleaned if char not in "\n\t"}
    assert not kinds & {"Cc", "Cs", "Cf", "Zl"}
    assert clean(cleaned) == cleaned


def test_a_flood_of_unfinished_sequences_is_cleaned_in_one_pass():
    assert clean("\x9da" * 200_000) == "a" * 200_000


def test_short_forms():
    assert (clip("abcd", 4), clip("abcde", 4)) == ("abcd", "abc…")
    assert one_line("  a\n\x1b[1mb\t c ", 20) == "a b c"
    assert [plural(n, "file") for n in (0, 1, 2)] == ["0 files", "1 file", "2 files"]
    assert listing(["a", "b", "c"], 2) == "a, b and 1 more"


@given(MIXED, st.integers(0, 200))
def test_a_tail_fits_its_bytes_and_splits_no_character(text, limit):
    tail, dropped = keep_tail(text, limit)
    assert text.endswith(tail)
    assert min(len(text.encode()), limit - 3) <= len(tail.encode()) <= limit
    assert len(tail.encode()) + dropped == len(text.encode())


@given(MIXED.map(lambda text: text * 8), st.integers(0, 200))
def test_both_ends_fit_their_bytes_and_count_the_gap(text, limit):
    kept, dropped = keep_ends(text, limit)
    head, _, tail = kept.rpartition(gap_marker(dropped))
    assert len(kept.encode()) <= limit
    assert text.startswith(head) and text.endswith(tail)
    assert len((head + tail).encode()) + dropped == len(text.encode())


def test_both_ends_are_kept_around_a_marked_gap():
    assert keep_ends("a" * 50 + "z" * 50, 39) == ("aaaaa\n[… 90 bytes omitted …]\nzzzzz", 90)


@pytest.mark.parametrize("cut", [keep_tail, keep_ends])
def test_an_undecodable_file_name_can_be_measured(cut):
    assert cut("caf\udce9", 100) == ("caf\ufffd", 0)
