"""What the check and the flags say about a change, as sentences."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from council_tui.core.domain.changes import Change
from council_tui.core.domain.results import Effect, Evidence, Flag
from council_tui.core.domain.text import listing

_VERBS = {"test-edited": "edits", "test-deleted": "deletes", "test-config": "changes"}


class Observation(NamedTuple):
    mood: Literal["good", "neutral", "warning", "bad"]
    text: str


def observations_on(change: Change | None) -> list[Observation]:
    return observations(change.effect, change.new_tests, change.flags) if change else []


def observations(
    effect: Effect | None, new_tests: Evidence | None, flags: Sequence[Flag]
) -> list[Observation]:
    """The same sentences go to the person who reviews and to the models that do."""
    found = [_EFFECTS[effect]] if effect else []
    # Tests that fail on the new code prove nothing by failing on the old.
    new_tests = new_tests if effect in ("fixed", "still-passing") else None
    if new_tests and effect == "still-passing":
        found.append(_NEW_TESTS[new_tests.status == "failed"])
    elif new_tests and new_tests.status == "passed":
        found = [Observation("bad", "Its changes to the tests alone make the old code pass.")]
    elif new_tests:
        said = "The old code fails its tests, but failed the check without them too."
        found.append(Observation("neutral", said))
    for kind, verb in _VERBS.items():
        if paths := [flag.path for flag in flags if flag.kind == kind]:
            what = "how tests run" if kind == "test-config" else "existing tests"
            found.append(Observation("warning", f"It {verb} {what}: {listing(paths, 5)}."))
    if paths := [flag.path for flag in flags if flag.kind == "git-code"]:
        said = f"It changes code that git runs outside the sandbox: {listing(paths, 5)}."
        found.append(Observation("warning", said))
    return found


_EFFECTS = {
    "fixed": Observation("good", "Fixed: the check failed before this change."),
    "broke": Observation("bad", "Broke: the check passed before this change."),
    "already-failing": Observation("warning", "The check was already failing before this change."),
    "still-passing": Observation("neutral", "The check passed before this change too."),
}
_NEW_TESTS = {
    True: Observation("good", "Its tests fail on the old code."),
    False: Observation("warning", "Its tests also pass on the old code, so they do not show it."),
}
