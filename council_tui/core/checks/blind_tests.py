"""The tester's tests: which to keep, and how a change does with them."""

import asyncio
import re
from collections.abc import Collection
from dataclasses import dataclass

from council_tui.core.checks.prover import Prover
from council_tui.core.checks.tests_and_code import SplitChange
from council_tui.core.domain.check_runs import CheckRun
from council_tui.core.domain.comparison import FourRuns
from council_tui.core.domain.proof import WHOLE, BlindResult, ComparedTest
from council_tui.core.workspace.git.three_way import combine

_MOST_KEPT = 50
_FAULT_IN_A_TEST = re.compile(
    r"\b(SyntaxError|IndentationError|NameError|ReferenceError|UnboundLocalError):"
    r"|(fixture) '\w+' not found|(Transform failed|Failed to parse source|syntax error)"
)
# Each finds a name that a test uses and the code lacks.
_MISSING_NAME = re.compile(
    r"(?:cannot import name|(?<!'NoneType' object )has no attribute|No module named"
    r"|unexpected keyword argument|does not provide an export named|Cannot find module"
    r"|no method named|cannot find \w+|unresolved imports?) [`'\"]([^`'\"\s]+)"
    r"|(\w+)\)? is not a (?:function|constructor)|undefined: ([\w.]+)|\.(\w+) undefined \("
)
# A single test's name, as opposed to that of a file that did not load.
_ONE_TEST = re.compile(r"::|(?<!_FailedTest)\.test\w*$")


@dataclass(frozen=True)
class BlindTests:
    tester: str
    # The tester's files, and those of its tests that still count.
    snapshot: str
    kept: Collection[str]
    dropped: Collection[str] = ()


async def tests_to_keep(prover: Prover, base: str, snapshot: str, task: str) -> list[str]:
    """Those that fail on the base, and for want of what the task asks."""
    tree = await _base_with_tests(prover, base, snapshot)
    on_base = await prover.run(base, "the base")
    ran = await prover.run(tree, "its tests on the base")
    if ran.evidence.exit_code is None:
        return []
    results = ran.results
    return [
        name
        for name in sorted(ran.named("failed") - on_base.named("failed"))
        if name == WHOLE or name not in on_base.tests
        if is_right_reason(
            results[name].output or "",
            task,
            has_run=not on_base.tests if name == WHOLE else bool(_ONE_TEST.search(name)),
        )
    ][:_MOST_KEPT]


def is_right_reason(output: str, task: str, *, has_run: bool) -> bool:
    """A test may lack a name only if the task asks for it, or reports that very error."""
    words = set(re.findall(r"\w+", task))
    faults = {found[found.lastindex or 0] for found in _FAULT_IN_A_TEST.finditer(output)}
    paths = (found[found.lastindex or 0] for found in _MISSING_NAME.finditer(output))
    missing = {re.split(r"\W", re.sub(r"\.[cm]?[jt]s$", "", path))[-1] for path in paths}
    if faults - words or (missing - words and "AttributeError" not in words):
        return False
    return has_run or bool(missing)


async def try_blind_tests(
    prover: Prover, tests: BlindTests, base: str, snapshot: str, runs: FourRuns
) -> BlindResult:
    with_tests = await _base_with_tests(prover, base, tests.snapshot)

    def tree_to_run() -> str:
        # Some runners stop at the first failure, which would be one of the base's outdated tests.
        if runs.old_tests.evidence.status != "passed":
            combined = combine(prover.git, base, snapshot, with_tests)
            if not combined.conflicts:
                return combined.tree
        return SplitChange(prover.git, with_tests, snapshot, prover.check).code_with_old_tests()

    what, tree = "the tester's tests", await asyncio.to_thread(tree_to_run)
    before, ran = await prover.run(with_tests, f"{what} on the base"), await prover.run(tree, what)
    if doubted := (_theirs(tests, before, ran, runs) & ran.named("failed")) - ran.repeats.keys():
        ran = await prover.repeat(tree, ran, doubted, what, whole=False) if ran.has_ended else ran
    theirs, results = _theirs(tests, before, ran, runs) - ran.flaky, ran.results
    failed = {name: results[name].output for name in theirs & ran.named("failed")}
    if not failed and ran.evidence.status == "failed":
        # A crash or a hang leaves a test with no result.
        said = f"It did not end.\n{ran.evidence.output_tail or ''}\n{ran.evidence.summary}"
        failed = dict.fromkeys(filter(_ONE_TEST.search, theirs - results.keys()), said)
    others = {name for run in (runs.base, runs.change, runs.old_tests) for name in run.results}
    return BlindResult(
        dropped=sorted(ran.named("failed") - theirs - others - {WHOLE})[:_MOST_KEPT],
        tester=tests.tester,
        tree=tree,
        passed=sorted(theirs & ran.named("passed"))[:_MOST_KEPT],
        failed=[
            ComparedTest(name=name, difference="new-failing", output=failed[name])
            for name in sorted(failed)[:_MOST_KEPT]
        ],
    )


def _theirs(tests: BlindTests, before: CheckRun, ran: CheckRun, runs: FourRuns) -> set[str]:
    """With those in a kept file that did not load on the base, and so had no names there."""
    names = {name for name in tests.kept if name != WHOLE or not ran.tests}
    if not all(map(_ONE_TEST.search, tests.kept)):
        others = before, runs.base, runs.change, runs.old_tests
        names |= ran.tests.keys() - {name for run in others for name in run.tests}
    return names - {*tests.dropped}


async def _base_with_tests(prover: Prover, base: str, snapshot: str) -> str:
    """Whatever else the tester has edited is left out."""
    return await asyncio.to_thread(
        lambda: SplitChange(prover.git, base, snapshot, prover.check).old_code_with_tests()
    )
