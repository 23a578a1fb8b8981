from hypothesis import given
from hypothesis import strategies as st

from council_tui.core import Diff, FileDiff, Hunk
from council_tui.render.diff import HunkHeading, diff_blocks
from council_tui.tui.drafts import ReviewDraft


def diff_of(snapshot, *edits, status="modified"):
    hunks = [Hunk(n * 10, n * 10, "", [f"+{edit}\n"]) for n, edit in enumerate(edits, 1)]
    file = FileDiff(status, "a.py", "a.py", "100644", "100644", "a", "b", hunks=hunks)
    return Diff("base", snapshot, [file])


def shown_as_out(diff, draft):
    blocks = diff_blocks(diff, draft.left_out, [], split=False)
    return {block.hunk for block in blocks if isinstance(block, HunkHeading) and block.is_out}


@given(st.lists(st.sampled_from([0, 1, 2, None])), st.sampled_from(["modified", "retyped"]))
def test_what_is_shown_as_left_out_is_what_a_merge_leaves_out(toggles, status):
    diff, draft, expected = diff_of("one", "x", "y", "z", status=status), ReviewDraft(), set()
    [file], every = diff.files, {0, 1, 2}
    for hunk in toggles:
        draft.toggle(file, hunk)
        if hunk is None or status == "retyped":
            expected = set() if expected == every else every
        else:
            expected = expected ^ {hunk}
    skipped = every if file.is_left_out(draft.left_out) else file.skipped_hunks(draft.left_out)
    assert shown_as_out(diff, draft) == skipped == expected


def test_a_left_out_hunk_stays_out_when_the_change_is_edited_above_it():
    draft, first, second = ReviewDraft(), diff_of("one", "x", "y"), diff_of("two", "w", "x", "y")
    draft.move_to(first)
    draft.toggle(first.files[0], 1)
    assert draft.move_to(second)
    assert shown_as_out(second, draft) == {2}
    assert not draft.move_to(third := diff_of("three", "w", "x", "why"))
    assert shown_as_out(third, draft) == set()
