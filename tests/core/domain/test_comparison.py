"""Each test is written as four letters: on the base, on the change, the base's version on the
change, and the change's version on the old code."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core.domain.check_runs import CheckRun, NamedResult
from council_tui.core.domain.comparison import FourRuns, compare, is_excused
from council_tui.core.domain.proof import WHOLE
from council_tui.core.domain.results import Evidence

ENDINGS = {"p": "passed", "f": "failed", "s": "skipped"}


def run_of(letters):
    """`WHOLE` is given only where it fails with no test to account for it."""
    tests = {
        n: NamedResult(status=ENDINGS[x]) for n, x in letters.items() if x != "-" and n != WHOLE
    }
    is_explained = any(each.status == "failed" for each in tests.values())
    has_failed = is_explained or letters.get(WHOLE) == "f"
    evidence = Evidence(status="failed" if has_failed else "passed", exit_code=int(has_failed))
    return CheckRun(steps=[evidence], tests=tests, is_explained=is_explained)


def four(tests, **fields):
    return FourRuns(*(run_of({n: x[at] for n, x in tests.items()}) for at in range(4)), **fields)


@pytest.mark.parametrize(
    ("letters", "difference", "proof"),
    [
        ("pppp", None, "unproven"),
        ("fppf", "fixed", "proven"),
        ("-p-f", "new", "proven"),
        ("pppf", "new", "proven"),
        ("sp-f", "new", "proven"),
        ("-p-p", "new-passing", "unproven"),
        ("-f-f", "new-failing", "broken"),
        ("pffp", "broken", "broken"),
        ("p-p-", "removed", "broken"),
        ("p-f-", "removed", "broken"),
        ("p--p", "removed", "broken"),
        ("psfs", "newly-skipped", "broken"),
        ("ppfp", "weakened", "broken"),
        ("ppff", "changed-expectation", "proven"),
        ("fpff", "changed-expectation", "unproven"),
        ("fpfp", "silenced", "unproven"),
        ("f-f-", "silenced", "unproven"),
        ("ffff", "already-failing", "unproven"),
    ],
)
def test_one_test(letters, difference, proof):
    found = compare(four({"a::one": letters, "b::other": "pppp"}))
    assert ([t.difference for t in found.tests], found.proof) == (
        [difference] * bool(difference),
        proof,
    )


@pytest.mark.parametrize(
    ("tests", "sentence"),
    [
        (
            {"a": "-p-f", "b": "-p-f", **dict.fromkeys(map(str, range(412)), "pppp")},
            "Proven: 2 new tests fail before and pass now; 412 others still pass.",
        ),
        (
            {"a": "pppp", "b": "ffff"},
            "Unproven: the project's tests do not show that the change does anything; "
            "1 test fails as it did before; 1 other still passes.",
        ),
        (
            {"a::x": "psps", "b::y": "-p-f"},
            "Broken: 1 test passed before and is skipped; 1 new test fails before and passes now.",
        ),
        ({WHOLE: "fppf"}, "Proven: the check failed before and passes now."),
        ({WHOLE: "pppf"}, "Proven: the check, with its new tests, fails before and passes now."),
        ({WHOLE: "ppfp"}, "Broken: the check passes only because it was edited."),
        # A linter after the tests.
        (
            {"a": "pppp", WHOLE: "pffp"},
            "Broken: the check passed before and fails now; 1 other still passes.",
        ),
        # The new tests do not load on the old code, and then those of the base do not.
        (
            {"a.py::x": "ppp-", "a.py::y": "-p--", "a.py": "---f"},
            "Proven: 1 new test fails before and passes now; 1 other still passes.",
        ),
        (
            {"a.py::x": "-pp-", "a.py": "f--f"},
            "Proven: 1 test failed before and passes now; 1 other still passes.",
        ),
        # A runner that stops at the first failure has not removed the rest.
        ({"a": "pffp", "b": "p--p"}, "Broken: 1 test passed before and fails now."),
    ],
)
def test_the_sentence(tests, sentence):
    assert compare(four(tests)).sentence == sentence


@pytest.mark.parametrize(
    ("old", "new", "proof"),
    [
        (("a::test_sum", "p-p-"), ("a::test_total", "-p-p"), "unproven"),
        (("a::test_sum", "p-p-"), ("b::test_sum", "-p-p"), "unproven"),
        (("a::test_sum[row3]", "p-p-"), ("a::test_sum[row4]", "-p-p"), "unproven"),
        (("a.T.test_typed_lru", "p-p-"), ("a.T.test_typedmethod_lru", "-p-f"), "proven"),
        (("a::test_size[9-9 B]", "p-f-"), ("a::test_size[9-9 bytes]", "-p-f"), "proven"),
        (("a::test_size[9-9 B]", "p-f-"), ("a::test_size[7-7 B]", "-p-f"), "broken"),
        (("a::test_sum", "p-f-"), ("a::test_total", "-p-p"), "broken"),
        (("a::test_sum", "p-p-"), ("a::test_rounding", "-p-f"), "broken"),
    ],
)
def test_a_rename_is_no_removal(old, new, proof):
    assert compare(four(dict([old, new, ("z::other", "pppp")]))).proof == proof


def test_a_coverage_limit_is_not_held_against_new_code_unless_it_was_lowered():
    tests = {"a": "pppp", "b": "-p-f", WHOLE: "ppf-"}
    assert compare(four(tests)).proof == "proven"
    assert compare(four(tests, edits_the_setup=True)).proof == "broken"


def test_a_failure_is_excused_only_beside_a_pass():
    assert is_excused(four({"a": "ffff", "b": "pppp"}))
    assert is_excused(four({"a": "pppp", WHOLE: "ffff"}))
    assert not is_excused(four({WHOLE: "ffff"}))
    assert not is_excused(four({"a": "ffff", "b": "pffp", "c": "pppp"}))


def test_a_second_result_makes_a_test_flaky_and_a_cleaner_run_stands():
    first, again = run_of({"a": "f", "b": "-"}), run_of({"a": "p", "b": "p"})
    both = first.repeated(again, ["a"], is_whole=True)
    assert (both.flaky, both.evidence.status, list(both.tests)) == ({"a"}, "passed", ["a", "b"])
    assert first.repeated(again, ["a"], is_whole=False).evidence.status == "failed"


SUITES = st.dictionaries(
    st.sampled_from(["a::x", "a::y", "a::x[1]", "b::x", "b"]),
    st.text("pfs-", min_size=4, max_size=4),
)


@given(SUITES)
def test_a_test_that_passed_and_fails_is_always_broken(tests):
    assert compare(four(tests | {"c::z": "pffp"})).proof == "broken"


@given(SUITES)
def test_a_change_to_tests_alone_is_never_proven(tests):
    same_code = {name: letters[:2] * 2 for name, letters in tests.items()}
    assert compare(four(same_code)).proof != "proven"
