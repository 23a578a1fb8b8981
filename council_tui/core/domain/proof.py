"""What the check shows about a change: one word, and the tests behind it."""

from collections.abc import Collection
from typing import Literal

from pydantic import Field

from council_tui.core.domain.record import Stored
from council_tui.core.domain.text import clip, plural

Proof = Literal["proven", "unproven", "broken", "unchecked"]
# How one test differs between the base and the change, from the worst to the least of note.
Difference = Literal[
    # It passed on the base, and now fails, is gone or is skipped.
    "broken",
    "removed",
    "newly-skipped",
    # The base's version fails now, and the edited one would pass on the old code too.
    "weakened",
    # It is the change's own, and fails.
    "new-failing",
    # The base's version fails now, and the edited one needs the new code.
    "changed-expectation",
    # It failed on the base and its old version still does. Only an edit to it hides that.
    "silenced",
    # It failed on the base, and passes now.
    "fixed",
    # It is new or edited, fails on the old code, and passes now.
    "new",
    "flaky",
    "already-failing",
    # It is new, and passes on the old code too.
    "new-passing",
]
BREAKING: tuple[Difference, ...] = ("broken", "removed", "newly-skipped", "weakened", "new-failing")
# The name of the check's own ending, where no test accounts for it.
WHOLE = "the whole check"

# What to say of one such test, and of several.
_SAID: dict[Difference, tuple[str, str]] = {
    "broken": ("passed before and fails now", "passed before and fail now"),
    "removed": ("passed before and is gone", "passed before and are gone"),
    "newly-skipped": ("passed before and is skipped", "passed before and are skipped"),
    "weakened": ("passes only because it was edited", "pass only because they were edited"),
    "new-failing": ("fails", "fail"),
    "changed-expectation": ("has a changed expectation", "have changed expectations"),
    "silenced": ("was silenced, and not fixed", "were silenced, and not fixed"),
    "fixed": ("failed before and passes now", "failed before and pass now"),
    "new": ("fails before and passes now", "fail before and pass now"),
    "flaky": ("is flaky", "are flaky"),
    "already-failing": ("fails as it did before", "fail as they did before"),
    "new-passing": ("passes on the old code too", "pass on the old code too"),
}


class ComparedTest(Stored):
    name: str
    difference: Difference
    # From the run in which it failed.
    output: str | None = None


class Comparison(Stored):
    """The base and the change, test by test."""

    proof: Proof
    # Those that differ. Of a kind that has many, only the first few.
    tests: list[ComparedTest] = Field(default_factory=list)
    counts: dict[Difference, int] = Field(default_factory=dict)
    still_passing: int = 0
    # What kept Council from comparing in full.
    gap: str | None = None

    def of_kind(self, *kinds: Difference) -> list[ComparedTest]:
        return [test for test in self.tests if test.difference in kinds]

    @property
    def sentence(self) -> str:
        """Such as "Proven: 2 new tests fail before and pass now; 412 others still pass."."""
        lead: Collection[Difference] = {"broken": BREAKING, "proven": ("fixed", "new")}.get(
            self.proof, ()
        )
        kinds = sorted((k for k in _SAID if k in self.counts), key=lambda kind: kind not in lead)
        parts = ["the project's tests do not show that the change does anything"] * (
            self.proof == "unproven"
        )
        parts += [self._clause(kind) for kind in kinds]
        if count := self.still_passing:
            others = plural(count, "other" if kinds else "test")
            parts.append(f"{others} still {'passes' if count == 1 else 'pass'}")
        return f"{self.proof.capitalize()}: {'; '.join(parts)}. {self.gap or ''}".strip()

    def in_brief(self) -> "Comparison":
        """For a reply, which a host pays to read."""
        return self.model_copy(update={"tests": _in_brief(self.tests)})

    def _clause(self, kind: Difference) -> str:
        count, (one, several) = self.counts[kind], _SAID[kind]
        if [test.name for test in self.of_kind(kind)] == [WHOLE]:
            return f"the check{', with its new tests,' * (kind == 'new')} {one}"
        noun = "new test" if kind.partition("-")[0] == "new" else "test"
        return f"{plural(count, noun)} {one if count == 1 else several}"


class BlindResult(Stored):
    """The tester's tests, run on a change."""

    tester: str
    # The change with those tests.
    tree: str
    passed: list[str] = Field(default_factory=list)
    # Each failure is a dispute, which the tester settles.
    failed: list[ComparedTest] = Field(default_factory=list)
    # Those that fail too, but were never kept or have been dropped.
    dropped: list[str] = Field(default_factory=list)

    def in_brief(self) -> "BlindResult":
        return self.model_copy(update={"failed": _in_brief(self.failed, len(self.failed))})


class CheckProgress(Stored):
    """The run of the check that is under way."""

    # Such as "the base's tests on the change".
    what: str
    # Among this round's runs, from 1.
    number: int | None = None
    tests_done: int = 0
    # Going by an earlier run.
    tests_expected: int | None = None

    def __str__(self) -> str:
        said = f"run {self.number}, {self.what}" if self.number else self.what
        if not self.tests_done:
            return said
        if self.tests_done <= (self.tests_expected or 0):
            return f"{said}: {self.tests_done} of {self.tests_expected} tests"
        return f"{said}: {plural(self.tests_done, 'test')} so far"


def _in_brief(tests: list[ComparedTest], most: int = 12) -> list[ComparedTest]:
    """Only the first few that fail keep any output."""
    return [
        ComparedTest(
            name=test.name,
            difference=test.difference,
            output=clip(test.output, 500)
            if test.output and place < 3 and test.difference in BREAKING
            else None,
        )
        for place, test in enumerate(tests[:most])
    ]
