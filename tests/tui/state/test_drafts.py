import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core import Diff, FileDiff, Hunk
from council_tui.render.diff import HunkHeading, diff_blocks
from council_tui.tui.state.drafts import ReviewDraft


def diff_of(snapshot, edits, status="modified"):
    """`edits` has each hunk's lines, with commas between, by where it starts."""
    hunks = [Hunk(start, start, "", lines.split(",")) for start, lines in edits.items()]
    file = FileDiff(status, "a.py", "a.py", "100644", "100644", "a", "b", hunks=hunks)
    return Diff("base", snapshot, [file])


def shown_as_out(diff, draft):
    blocks = diff_blocks(diff, draft.left_out, [], split=False)
    return {block.hunk for block in blocks if isinstance(block, HunkHeading) and block.is_out}


@given(st.lists(st.sampled_from([0, 1, 2, None])), st.sampled_from(["modified", "retyped"]))
def test_what_is_shown_as_left_out_is_what_a_merge_leaves_out(toggles, status):
    diff = diff_of("one", {10: "+x", 20: "+y", 30: "+z"}, status)
    draft, expected = ReviewDraft(), set()
    [file], every = diff.files, {0, 1, 2}
    for hunk in toggles:
        draft.toggle(file, hunk)
        if hunk is None or status == "retyped":
            expected = set() if expected == every else every
        else:
            expected = expected ^ {hunk}
    skipped = every if file.is_left_out(draft.left_out) else file.skipped_hunks(draft.left_out)
    assert shown_as_out(diff, draft) == skipped == expected


@pytest.mark.parametrize(
    ("after", "out", "told"),
    [
        pytest.param({5: "+new", 10: "+log", 30: "+log"}, {1}, False, id="an edit elsewhere"),
        pytest.param({10: "+log,  kept,+new", 30: "+log"}, {0}, True, id="an edit in its hunk"),
        pytest.param({10: "+better", 30: "+log"}, set(), True, id="it was rewritten"),
        pytest.param({30: "+log"}, set(), True, id="only its twin is left"),
    ],
)
def test_a_left_out_hunk_is_followed_into_the_next_version(after, out, told):
    draft, first = ReviewDraft(), diff_of("one", {10: "+log", 30: "+log"})
    draft.move_to(first)
    draft.toggle(first.files[0], 0)
    assert draft.move_to(second := diff_of("two", after)) == ["a.py"] * told
    assert shown_as_out(second, draft) == out


def test_new_work_in_a_file_whose_only_hunk_was_left_out_is_accepted():
    draft, first = ReviewDraft(), diff_of("one", {10: "+log"})
    draft.move_to(first)
    draft.toggle(first.files[0], 0)
    assert draft.move_to(second := diff_of("two", {10: "+log", 30: "+mine"})) == []
    assert shown_as_out(second, draft) == {0}
