"""Making the runs that a comparison needs, and running again whatever differs."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from council_tui.core.checks.cannot_run import fail_if_tests_start_on
from council_tui.core.checks.checks import Checks
from council_tui.core.checks.choose_command import Check
from council_tui.core.checks.runner import OnProgress
from council_tui.core.checks.tests_and_code import SplitChange
from council_tui.core.domain.changes import Change
from council_tui.core.domain.check_runs import CheckRun
from council_tui.core.domain.comparison import FourRuns, compare, differences, excuse, is_excused
from council_tui.core.domain.proof import BREAKING, WHOLE, CheckProgress, Difference
from council_tui.core.workspace.git.command import Git

# Each of the four runs, in the order in which they are repeated.
_RUNS = {
    "change": "the change",
    "old_tests": "the base's tests on the change",
    "old_code": "its tests on the old code",
    "base": "the base",
}
# The runs that each kind of difference rests on.
_RESTS_ON: Mapping[Difference, tuple[str, ...]] = {
    "broken": ("change", "base"),
    "newly-skipped": ("change", "base"),
    "new-failing": ("change",),
    "weakened": ("old_tests", "base"),
    "changed-expectation": ("old_tests", "base"),
    "silenced": ("old_tests", "base"),
    "fixed": ("old_tests", "base"),
    "new": ("change", "old_code"),
}
# So few of the base's tests could all be flaky, so they are run twice more if that is quick.
_FEW, _QUICK_MS = 3, 30_000
_MOST_REPEATS = 8


@dataclass
class Prover:
    git: Git
    checks: Checks
    check: Check
    on_progress: Callable[[CheckProgress], None] = lambda _: None
    # How many tests the last whole run had.
    expected: int | None = None
    _runs: int = 0
    _by_tree: dict[str, CheckRun] = field(default_factory=dict)

    async def compare(self, base: str, tree: str, on_base: CheckRun, on_tree: CheckRun) -> FourRuns:
        """Of a change whose check really fails, only the failures are looked into."""
        two = await self.failures(base, tree, on_base, on_tree)
        if two.change.named("failed") and not is_excused(two):
            return two

        def split() -> tuple[dict[str, str], Callable[..., FourRuns]]:
            change = SplitChange(self.git, base, tree, self.check)
            trees = {"base": self.git.tree_of(base), "change": self.git.tree_of(tree)}
            trees["old_tests"] = change.code_with_old_tests()
            trees["old_code"] = change.old_code_with_tests()
            setup, modules = bool(change.setup), change.new_modules
            return trees, partial(FourRuns, edits_the_setup=setup, new_modules=modules)

        trees, put_together = await asyncio.to_thread(split)
        self._by_tree = {trees["base"]: two.base, trees["change"]: two.change}
        for name, each in trees.items():
            if each not in self._by_tree:
                # The base's tests are as many as the base had.
                self.expected = len((two.base if name == "old_tests" else two.change).tests) or None
                self._by_tree[each] = await self.run(each, _RUNS[name])
        return replace(await self._confirmed(trees, put_together), plain=two.plain)

    async def failures(
        self, base: str, tree: str, on_base: CheckRun, on_tree: CheckRun
    ) -> FourRuns:
        """Enough to tell whether the tree fails only as the base does."""
        self.expected, plain = len(on_tree.tests) or None, None
        if not on_tree.named("failed"):
            return FourRuns.of_two(on_base, on_tree)
        if on_base.is_explained and on_tree.tests and await self.checks.is_isolated(self.check):
            # A failure on the base may have kept other tests, or a linter, from ever running.
            plain, self.check = (
                FourRuns.of_two(on_base, on_tree),
                replace(self.check, keeps_going=True),
            )
            on_base = await self.run(base, "the base, past its failures")
            wider = await self.run(tree, "the change, past its failures")
            seen_twice = on_tree.named("failed") & wider.tests.keys() - wider.repeats.keys()
            on_tree = wider.repeated(on_tree, seen_twice, is_whole=False)
        self._by_tree = {base: on_base, tree: on_tree}
        return replace(
            await self._confirmed({"base": base, "change": tree}, FourRuns.of_two), plain=plain
        )

    async def run(self, tree: str, what: str) -> CheckRun:
        return await self.checks.result(self.check, tree, on_progress=self.watching(what))

    async def repeat(
        self, tree: str, first: CheckRun, names: set[str], what: str, *, whole: bool
    ) -> CheckRun:
        """A failure may come from the tests before it, so only a `whole` run can clear one."""
        check = self.check if whole or WHOLE in names else replace(self.check, only=sorted(names))
        watch = self.watching(f"{what}, again", is_whole=not check.only)
        return await self.checks.repeat(check, tree, first, names, watch)

    def watching(self, what: str, *, is_whole: bool = True) -> OnProgress:
        """It says at once that the run has begun."""

        def tell(done: int) -> None:
            expected = self.expected if is_whole else None
            self.on_progress(
                CheckProgress(what=what, number=number, tests_done=done, tests_expected=expected)
            )

        self._runs = number = self._runs + 1
        tell(0)
        return tell

    async def _confirmed(
        self, trees: dict[str, str], put_together: Callable[..., FourRuns]
    ) -> FourRuns:
        for repeats in range(_MOST_REPEATS + 1):
            runs = put_together(*(self._by_tree[each] for each in trees.values()))
            found = await asyncio.to_thread(differences, runs)
            doubts = ((name, self._doubted(trees, name, found, runs)) for name in _RUNS)
            name, doubted = next((each for each in doubts if each[1]), ("", set()))
            if not doubted or repeats == _MOST_REPEATS:
                break
            tree, whole = trees[name], any(found[each] not in ("fixed", "new") for each in doubted)
            self._by_tree[tree] = await self.repeat(
                tree, self._by_tree[tree], doubted, _RUNS[name], whole=whole
            )
        return runs

    def _doubted(
        self, trees: dict[str, str], name: str, found: dict[str, Difference], runs: FourRuns
    ) -> set[str]:
        """The tests whose result in that run is not yet to be believed."""
        if name not in trees or not (run := self._by_tree[trees[name]]).has_ended:
            return set()
        if breaking := {test: kind for test, kind in found.items() if kind in BREAKING}:
            found = breaking
        same = {other for other in trees if trees[other] == trees[name]}
        # A test that does not load has no result to differ.
        tests = {test for test in found if same & {*_RESTS_ON.get(found[test], ())}}
        tests &= run.results.keys()
        is_cheap = len(tests) <= _FEW and (run.evidence.duration_ms or 0) < _QUICK_MS
        twice = {
            test for test in tests if is_cheap and test in runs.base.tests and found[test] != "new"
        }
        return {test for test in tests if run.repeats.get(test, 0) < 1 + (test in twice)}


def note_comparison(change: Change, runs: FourRuns) -> None:
    excuse(runs)
    plain = runs.plain or runs
    change.check, change.baseline = plain.change.evidence, plain.base.evidence
    change.comparison, on_old_code = compare(runs), runs.old_code.evidence
    if not (runs.is_partial or runs.plain) and runs.old_code is not runs.base:
        fail_if_tests_start_on(change.check, on_old_code)
        change.new_tests = on_old_code if on_old_code.exit_code is not None else None
