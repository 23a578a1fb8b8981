"""What Council observed of a change, as sentences."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from council_tui.core.domain.changes import Change
from council_tui.core.domain.proof import BlindResult, Comparison
from council_tui.core.domain.results import Flag
from council_tui.core.domain.text import listing, plural

Mood = Literal["good", "neutral", "warning", "bad"]
_MOODS: dict[str, Mood] = {"proven": "good", "broken": "bad"}
_VERBS = {"test-edited": "edits", "test-deleted": "deletes", "test-config": "changes"}


class Observation(NamedTuple):
    mood: Mood
    text: str


def observations_on(change: Change | None) -> list[Observation]:
    """The same sentences go to the person who reviews and to the models that do."""
    if change is None:
        return []
    return observations(change.current_comparison, change.flags)


def observations(comparison: Comparison | None, flags: Sequence[Flag]) -> list[Observation]:
    """The proof comes first."""
    found = []
    if comparison:
        found.append(Observation(_MOODS.get(comparison.proof, "warning"), comparison.sentence))
    for kind, verb in _VERBS.items():
        if paths := [flag.path for flag in flags if flag.kind == kind]:
            what = "how tests run" if kind == "test-config" else "existing tests"
            found.append(Observation("warning", f"It {verb} {what}: {listing(paths, 5)}."))
    if paths := [flag.path for flag in flags if flag.kind == "git-code"]:
        said = f"It changes code that git runs outside the sandbox: {listing(paths, 5)}."
        found.append(Observation("warning", said))
    return found


def of_blind_tests(blind: BlindResult | None) -> list[Observation]:
    if blind is None or not (total := len(blind.passed) + len(blind.failed)):
        return []
    tests = f"the tester's {plural(total, 'test')}, written without seeing it"
    if blind.failed:
        return [Observation("warning", f"It fails {len(blind.failed)} of {tests}.")]
    return [Observation("good", f"It passes {tests}.")]
