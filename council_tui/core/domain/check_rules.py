"""Reasons to doubt a passing check, and what the check says about a change."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from council_tui.core.domain.results import Effect, Evidence, Flag
from council_tui.core.domain.text import listing

_TEST = re.compile(
    r"(^|/)(tests?|specs?|__tests__|__snapshots__|testdata|e2e)/"
    r"|(^|/)(test_[^/]*|tests?\.\w+|[^/]*[._-](tests?|spec)\.\w+|[^/]*[a-z](Tests?|Spec)\.\w+)$"
)
_TEST_CONFIG = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|sitecustomize\.py|\.coveragerc"
    r"|(jest|vitest|playwright|cypress|karma)\.(config|conf|setup|workspace)\.\w+|\.mocharc[.\w]*"
    r"|phpunit\.xml(\.dist)?|\.rspec|\.npmrc|\.cargo/config(\.toml)?|nextest\.toml"
    # These would be imported in place of the test runner.
    r"|pytest\.py|unittest\.py)$"
)
_SCRIPT = re.compile(
    r"(?:(?:^|[;&|]\s*)(?=\./)|\b(?:ba|z)?sh\s+|\b(?:python[\d.]*|node)\s+)([\w./-]+)"
)
_VERBS = {"test-edited": "edits", "test-deleted": "deletes", "test-config": "changes"}


def is_test(path: str) -> bool:
    return _TEST.search(path) is not None


def is_test_config(path: str, check: str) -> bool:
    """By its name, or because the check runs it."""
    scripts = {name.removeprefix("./") for name in _SCRIPT.findall(check)}
    scripts |= {"Makefile"} if re.search(r"\bmake\b", check) else set()
    return bool(_TEST_CONFIG.search(path)) or any(f"/{path}".endswith(f"/{s}") for s in scripts)


def effect_of(check: Evidence | None, baseline: Evidence | None) -> Effect | None:
    effects: dict[tuple[str, str], Effect] = {
        ("failed", "passed"): "fixed",
        ("passed", "failed"): "broke",
        ("failed", "failed"): "already-failing",
        ("passed", "passed"): "still-passing",
    }
    if check is None or baseline is None:
        return None
    # With nothing else changed, it is the change that has let the tests start.
    if baseline.cannot_run == "start" and check.status == "passed":
        return "fixed"
    return effects.get((baseline.status, check.status))


class Observation(NamedTuple):
    mood: Literal["good", "neutral", "warning", "bad"]
    text: str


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
