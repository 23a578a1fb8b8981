"""One run of the check on one tree, with each test's result."""

from collections.abc import Collection, Sequence
from typing import Literal

from pydantic import Field

from council_tui.core.domain.proof import WHOLE
from council_tui.core.domain.record import Record
from council_tui.core.domain.results import Evidence

Ending = Literal["passed", "failed", "skipped"]


class NamedResult(Record):
    status: Ending
    output: str | None = None


class CheckRun(Record):
    steps: list[Evidence]
    # By name. It is empty if the runner names none.
    tests: dict[str, NamedResult] = Field(default_factory=dict)
    # Each step that failed has a named test that did.
    is_explained: bool = False
    # How often each test was run again, and those that then had another result.
    repeats: dict[str, int] = Field(default_factory=dict)
    flaky: set[str] = Field(default_factory=set)

    @property
    def evidence(self) -> Evidence:
        return overall(self.steps)

    @property
    def has_ended(self) -> bool:
        return self.evidence.has_ended

    @property
    def results(self) -> dict[str, NamedResult]:
        """With `WHOLE`, unless a failed test may have kept the rest of the command from running."""
        evidence = self.evidence
        if evidence.status == "passed":
            return {**self.tests, WHOLE: NamedResult(status="passed")}
        if self.is_explained:
            return self.tests
        said = "\n".join(filter(None, [evidence.output_tail, evidence.summary]))
        return {**self.tests, WHOLE: NamedResult(status="failed", output=said)}

    def named(self, status: Ending) -> set[str]:
        return {name for name, result in self.results.items() if result.status == status}

    def repeated(self, again: "CheckRun", names: Collection[str], *, is_whole: bool) -> "CheckRun":
        """With a second run's word on those tests. One that was cut short has none."""
        first, second = self.results, again.results
        told = first.keys() & second.keys() if again.evidence.status != "not-run" else set()
        told = (told if is_whole else told & {*names}) if again.has_ended else set()
        flaky = {name for name in told if first[name].status != second[name].status}
        # A flaky failure may have stopped the first run early, so a cleaner run replaces it.
        is_cleaner = is_whole and flaky and again.named("failed") < self.named("failed")
        return (again if is_cleaner else self).model_copy(
            update={
                "flaky": self.flaky | flaky,
                "repeats": self.repeats | {name: self.repeats.get(name, 0) + 1 for name in names},
            }
        )


def overall(steps: Sequence[Evidence]) -> Evidence:
    """The step that speaks for them all: the worst, and of those the last."""

    def badness(step: Evidence) -> int:
        return 2 if step.cannot_run else {"failed": 3, "passed": 1, "not-run": 0}[step.status]

    return max(steps[::-1], key=badness)
