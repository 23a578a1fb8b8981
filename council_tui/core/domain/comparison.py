"""Comparing a base and a change, test by test.

Two versions of the code and two of the tests make four runs. Where a change leaves the tests
alone, two of those are the same as the other two.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, get_args

from council_tui.core.domain.check_runs import CheckRun, Ending
from council_tui.core.domain.proof import (
    BREAKING,
    WHOLE,
    ComparedTest,
    Comparison,
    Difference,
    Proof,
)
from council_tui.core.domain.renamed_tests import new_expectations, renames

_LISTED_OF_A_KIND = 20


@dataclass(frozen=True)
class FourRuns:
    base: CheckRun
    change: CheckRun
    # The base's tests on the changed code, and the change's tests on the old code.
    old_tests: CheckRun
    old_code: CheckRun
    # The change edits how tests are run, and not only the tests.
    edits_the_setup: bool = False
    # Only the base and the change were run, which shows what fails and nothing of what is mended.
    is_partial: bool = False
    # Modules that the change adds with tests inside, which the old code has no place for.
    new_modules: Collection[str] = ()
    # Where these four were made to go on past failures: the base and the change as they ran first.
    plain: "FourRuns | None" = None

    @classmethod
    def of_two(cls, base: CheckRun, change: CheckRun) -> "FourRuns":
        return cls(base, change, change, base, is_partial=True)


class _Endings(NamedTuple):
    """One test in each of the four runs. None where it did not run."""

    base: Ending | None
    change: Ending | None
    old_tests: Ending | None
    old_code: Ending | None


def compare(runs: FourRuns) -> Comparison:
    found, failed_before = differences(runs), runs.base.named("failed")
    counts = Counter(found.values())
    # A test that the base fails sets the task, so to rewrite that one proves nothing.
    rewritten = {name for name in found if found[name] == "changed-expectation"} - failed_before
    proof: Proof = "proven" if counts["fixed"] or counts["new"] or rewritten else "unproven"
    by_run = [run.results for run in (runs.change, runs.old_tests, runs.base, runs.old_code)]

    def output_of(name: str) -> str | None:
        outputs = (run[name].output for run in by_run if name in run)
        # One that was never loaded has only the output of the whole run.
        is_unloaded = found[name] == "new"
        return next(
            filter(None, outputs), runs.old_code.evidence.output_tail if is_unloaded else None
        )

    return Comparison(
        proof="broken" if any(kind in counts for kind in BREAKING) else proof,
        tests=[
            ComparedTest(name=name, difference=kind, output=output_of(name))
            for kind in get_args(Difference)
            for name in [name for name in found if found[name] == kind][:_LISTED_OF_A_KIND]
        ],
        counts=counts,
        still_passing=len(runs.change.named("passed") - found.keys() - {WHOLE}),
    )


def is_excused(runs: FourRuns) -> bool:
    """Whether the check fails only by tests that fail on the base too, or that are flaky.

    Some test must have passed, since one failure of a whole command can look like another.
    """
    change, found = runs.change, differences(runs)
    if change.evidence.exit_code is None:
        return False
    is_known = all(found.get(n) in ("already-failing", "flaky") for n in change.named("failed"))
    return is_known and bool(change.named("passed"))


def excuse(runs: FourRuns) -> None:
    """Mark the change's failed steps as excused, if they are."""
    for step in (runs.plain or runs).change.steps if is_excused(runs) else ():
        step.excused = step.status == "failed" or None


def differences(runs: FourRuns) -> dict[str, Difference]:
    """Of each test that is not simply passing, or skipped, as before."""
    four = runs.base, runs.change, runs.old_tests, runs.old_code
    flaky = set[str]().union(*(run.flaky for run in four))
    base, change, old_tests, old_code = (
        {name: result.status for name, result in run.results.items()} for run in four
    )
    # A file that does not load or compile fails under a name of its own, and hides its tests.
    unloaded = [
        name
        for name in sorted(runs.old_code.named("failed") - flaky)
        if name == WHOLE or name not in change
        if base.get(name) != "failed" or runs.base.evidence.cannot_run
    ]
    has_loaded_more = bool(runs.old_tests.named("passed") - base.keys() - {WHOLE})
    may_have_stopped = bool(runs.change.named("failed") - runs.base.named("failed"))
    found, tests = dict[str, Difference](), dict[str, _Endings]()
    for name in {**change, **base, **old_tests}:
        test = _Endings(base.get(name), change.get(name), old_tests.get(name), old_code.get(name))
        is_the_changes = test.old_tests == "failed" or not (test.base or test.old_tests)
        cannot_load = unloaded or any(f"::{each}::" in name for each in runs.new_modules)
        if cannot_load and is_the_changes and test.old_code is None:
            test = test._replace(old_code="failed")
        tests[name] = test
        if name in flaky:
            found[name] = "flaky"
        elif test.change is None and may_have_stopped:
            continue
        elif kind := (
            _of_the_command(runs, test) if name == WHOLE else _of_a_test(test, has_loaded_more)
        ):
            found[name] = kind
    if not {"fixed", "new", "changed-expectation"} & {*found.values()}:
        # No test is new, so one that was edited needs the new code, if that file has any.
        files = [name for name in unloaded if name != WHOLE]
        held = [name for name in files if any(_stem(name) in test for test in runs.change.tests)]
        found |= {name: "new" for name in (held if files else unloaded) if name not in found}
    _allow_for_renames(found, tests)
    if "changed-expectation" in found.values():
        # New behaviour may also make other tests looser, and a reviewer is to rule on it anyway.
        found |= {
            name: "changed-expectation"
            for name in found
            if found[name] == "weakened" and name != WHOLE
        }
    unknown = ("fixed", "silenced") if runs.is_partial else ()
    return {name: kind for name, kind in found.items() if kind not in unknown}


def _of_a_test(test: _Endings, has_loaded_more: bool = False) -> Difference | None:
    if test.change == "failed":
        if test.base == "failed" and test.old_tests != "passed":
            return "already-failing"
        return "broken" if test.base == "passed" else "new-failing"
    if test.base == "passed" and test.change != "passed":
        return "newly-skipped" if test.change else "removed"
    if test.base == "failed":
        was_a_file = has_loaded_more and not (test.change or test.old_tests)
        if test.old_tests == "passed" or was_a_file:
            return "fixed"
        is_rewritten = test.change == "passed" and test.old_code == "failed"
        return "changed-expectation" if is_rewritten else "silenced"
    if test.old_tests == "failed":
        return "changed-expectation" if test.old_code == "failed" else "weakened"
    if test.change == "passed" and test.old_code == "failed":
        return "new"
    is_new = test.change == test.old_code == "passed" and not (test.base or test.old_tests)
    return "new-passing" if is_new else None


def _of_the_command(runs: FourRuns, test: _Endings) -> Difference | None:
    """Where tests are named, it stands for the rest: a build, a linter or a coverage limit."""
    had_none_to_run = runs.base.evidence.cannot_run or (runs.change.tests and not runs.base.tests)
    if test.base == "failed" and test.old_tests != "passed" and had_none_to_run:
        test = test._replace(base=None, old_tests=None)
    if not runs.change.tests or test.change == "failed":
        return _of_a_test(test)
    if test.base == "failed" and test.old_tests == "passed":
        return "fixed"
    if test.old_tests != "failed":
        return None
    if not runs.old_tests.tests or runs.base.tests.keys() - runs.old_tests.tests.keys():
        return _of_a_test(test._replace(change="passed"))
    # New code may fall under a coverage limit with only the old tests, which is no fault.
    if runs.edits_the_setup or test.base == "failed":
        return "silenced" if test.base == "failed" else "weakened"
    return None


def _stem(file: str) -> str:
    return file.replace("unittest.loader._FailedTest.", "")


def _allow_for_renames(found: dict[str, Difference], tests: dict[str, _Endings]) -> None:
    gone = [name for name in found if found[name] == "removed" and name != WHOLE]
    fresh = {
        name: found.get(name) == "new"
        for name, test in tests.items()
        if test.change == "passed" and test.base is None and name != WHOLE
    }
    failing = [name for name in gone if tests[name].old_tests == "failed"]
    for old, _ in new_expectations(failing, [name for name in fresh if fresh[name]]):
        found[old] = "changed-expectation"
    for old, new in renames([name for name in gone if tests[name].old_tests != "failed"], fresh):
        del found[old]
        if found.get(new) == "new-passing":
            del found[new]
