"""Counts are read from what real runners print."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core.checks.counts import Counts, counts_in
from tests.core.checks.outputs import FORMS, RUNS

COUNTS = {
    "pytest": Counts(2, 1, 1, 2),
    "pytest-colour": Counts(2, 1, 1, 2),
    "pytest-empty": Counts(),
    "pytest-nested": Counts(failed=1),
    "pytest-prints-words": Counts(failed=1),
    "pytest-no-module": Counts(errors=1),
    "unittest": Counts(2, 1, 1, 2),
    "unittest-empty": Counts(),
    "node-spec": Counts(2, 1, 0, 1),
    "node-tap": Counts(2, 1, 0, 1),
    "tape": Counts(2, 1),
    "tap": Counts(2, 1, 0, 1),
    "jest": Counts(2, 1, 0, 1),
    "jest-no-module": Counts(errors=1),
    "vitest": Counts(2, 1, 0, 1),
    "vitest-no-module": Counts(errors=1),
    "mocha": Counts(2, 1, 0, 1),
    # Once a test has failed, ava does not say how many passed.
    "ava": Counts(failed=1, skipped=1),
    "ava-passing": Counts(1),
    "go-verbose": Counts(3, 1, 0, 1),
    "go": Counts(1, 1),
    "go-compile": Counts(errors=1),
    "go-none-match": Counts(),
    "cargo": Counts(2, 1, 0, 1),
    "maven": Counts(2, 1, 1, 1),
    "rspec": Counts(2, 1, 0, 1),
    "rspec-no-module": Counts(errors=1),
    "phpunit": Counts(2, 1, 1, 1),
    "phpunit-ok": Counts(1),
    "pnpm-recursive": Counts(2),
}
UNPREFIXED = sorted(COUNTS.keys() - {"pnpm-recursive"})


@pytest.mark.parametrize("name", COUNTS)
def test_each_runners_closing_lines_are_read(name):
    for form in FORMS if name in UNPREFIXED else ["plain", "crlf"]:
        assert counts_in(FORMS[form](RUNS[name]["output"])) == COUNTS[name], form


@pytest.mark.parametrize(
    ("output", "counts"),
    [
        ("== 3 passed, 2 deselected, 1 warning in 75.10s (0:01:15) ==", Counts(3)),
        ("2 passed, 1 xpassed, 9 subtests passed in 0.10s", Counts(3)),
        ("Ran 3 tests in 0.1s\n\nFAILED (unexpected successes=1)", Counts(2, 1)),
        ("Ran 1 test in 0.1s\n\nFAILED (failures=4)", Counts(failed=4)),
        ("ok  \tshop\t(cached)\tcoverage: 80.0% of statements", Counts(1)),
        ("=== RUN   TestA\n--- PASS: TestA (0.00s)\npanic: x\nFAIL\tshop\t0.1s", Counts(1, 1)),
        ("-- Captured stdout call --\nhello\n1 passed in 0.01s", Counts(1)),
        ("", None),
        ("3 pending\nBuilt 4 files in 0.2s\nOK\nassert '5 passed in 0.1s' in text", None),
    ],
)
def test_rarer_endings_and_lines_that_only_look_like_one(output, counts):
    assert counts_in(output) == counts


@given(st.lists(st.sampled_from(UNPREFIXED), min_size=1, max_size=5))
def test_suites_in_a_row_are_summed(names):
    output = "".join(RUNS[name]["output"] for name in names)
    assert counts_in(output) == sum((COUNTS[name] for name in names), Counts())


@given(st.lists(st.sampled_from(UNPREFIXED), min_size=2, max_size=4), st.randoms())
def test_suites_that_mix_their_lines_are_summed(names, random):
    waiting = {f"p/{n} test": RUNS[name]["output"].split("\n") for n, name in enumerate(names)}
    turns = [prefix for prefix, lines in waiting.items() for _ in lines]
    random.shuffle(turns)
    output = "\n".join(f"{prefix}: {waiting[prefix].pop(0)}" for prefix in turns)
    assert counts_in(output) == sum((COUNTS[name] for name in names), Counts())


def test_huge_lines_and_numbers_are_passed_over():
    noise = ["1 passed, " * 200_000, "=" * 2_000_000, f"{'9' * 300} passed in 1s", "\x1b[" * 99_999]
    assert counts_in("\n".join([*noise, "", "2 passed in 0.1s"])) == Counts(2)
