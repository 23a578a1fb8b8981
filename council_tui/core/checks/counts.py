"""How many tests ran, read from the closing lines that test runners print."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from council_tui.core.domain.text import clean


@dataclass(frozen=True)
class Counts:
    passed: int = 0
    failed: int = 0
    # What a runner lists apart from failures, such as a file or a fixture that did not load.
    errors: int = 0
    # Also pending tests, and expected failures.
    skipped: int = 0

    @property
    def total(self) -> int:
        return self.passed + self.failed + self.errors + self.skipped

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.passed + other.passed,
            self.failed + other.failed,
            self.errors + other.errors,
            self.skipped + other.skipped,
        )


# No closing line is longer. Passing over the rest keeps the time linear.
_LONGEST_LINE = 400
# `packages/a test: ` from pnpm, `@shop/a:test: ` from turbo and `@shop/a: ` from lerna.
_PREFIX = re.compile(r"(\S+|\S+ \S+): (.*)")
_N = r"\d{1,9}"
_WORDS = {
    "passed": "pass passed passing xpassed",
    "failed": "fail failed failing failure failures unexpected",
    "errors": "error errors cancelled uncaught unhandled",
    "skipped": "skip skipped pending todo ignored incomplete xfailed expected known",
}
_FIELD_OF = {word: field for field, words in _WORDS.items() for word in words.split()}
_NUMBER_FIRST = re.compile(rf"\b(?P<number>{_N}) (?:tests? )?(?P<word>[a-z]+)")
_WORD_FIRST = re.compile(rf"\b(?P<word>[A-Za-z]+)(?: failures| successes)?[:= ] *(?P<number>{_N})")

_PYTEST = re.compile(
    rf"(?:=+ )?(?:no tests ran|{_N} (?:subtests )?(?:passed|failed|skipped|deselected|xfailed"
    rf"|xpassed|errors?|warnings?)(?:, {_N} [a-z ]+)*) in [\d.]+(?:s| seconds)(?: \(.+\))?(?: =+)?"
)
_PYTEST_START = re.compile(r"=+ test session starts =+")
_PYTEST_CAPTURE = re.compile(r"-+ Captured \w+ \w+ -+")
_UNITTEST_RAN = re.compile(rf"Ran ({_N}) tests? in [\d.]+s")
_UNITTEST_END = re.compile(r"(?:OK|FAILED|NO TESTS RAN)(?: \([a-z =,\d]+\))?")
_GO_TEST = re.compile(r"--- (PASS|FAIL|SKIP): \S+ \([\d.]+s\)")
_GO_PACKAGE = re.compile(r"(ok|FAIL|\?) *\t\S+\s+(\(cached\)|[\d.]+s|\[[a-z ]+\])(.*)")
_JEST_FILES = re.compile(rf"Test Suites: +({_N}) failed, .*")
_JEST = re.compile(rf"Tests: +(?:{_N} [a-z]+, )*{_N} total")
_VITEST_FILES = re.compile(rf"⎯+ Failed Suites ({_N}) ⎯+")
_MOCHA = re.compile(rf"{_N} passing \(\w+\)")
_MOCHA_REST = re.compile(rf"{_N} (?:pending|failing)")
# Lines that give every outcome by name, number first and word first.
_OUTCOMES = (
    (
        re.compile(
            # vitest
            rf"Tests +(?:no tests|{_N} [a-z ]+(?:\| {_N} [a-z ]+)*\({_N}\))"
            # cargo
            rf"|test result: (?:ok|FAILED)\. {_N} passed; .*"
            # ava
            rf"|{_N} (?:tests? (?:passed|failed|skipped|todo)|known failures?"
            r"|uncaught exceptions?|unhandled rejections?)"
        ),
        _NUMBER_FIRST,
    ),
    (
        re.compile(
            # node and tape
            rf"[#ℹ] (?:pass|fail|cancelled|skip|skipped|todo) +{_N}"
            # tap
            rf"|# \{{ total: {_N}(?:, [a-z]+: {_N})* \}}"
        ),
        _WORD_FIRST,
    ),
)
# Lines that give a total, of which whatever is not named has passed.
_TOTALS = (
    # Maven. The line for each class goes on with its time, and so is not counted as well.
    (
        re.compile(
            rf"(?:\[[A-Z]+\] )?Tests run: ({_N}), Failures: {_N}(?:, [A-Z][a-z]+: {_N})*",
        ),
        _WORD_FIRST,
    ),
    # RSpec
    (re.compile(rf"({_N}) examples?, {_N} failures?(?:, {_N} [a-z ]+)*"), _NUMBER_FIRST),
    # PHPUnit
    (re.compile(rf"Tests: ({_N}), Assertions: {_N}(?:, [A-Za-z ]+: {_N})*\."), _WORD_FIRST),
    (re.compile(rf"OK \(({_N}) tests?, {_N} assertions?\)"), _NUMBER_FIRST),
)


def counts_in(output: str) -> Counts | None:
    """The sum over every suite in the output, or None if no runner's closing line is there."""
    return read_counts(output)[0]


def read_counts(output: str) -> tuple[Counts | None, str]:
    """The counts, and the plain text that follows the last line that gave any."""
    # Packages that are tested in parallel mix their lines, so each prefix has its own reader.
    readers = defaultdict[str, _Reader](_Reader)
    lines, found, rest = clean(output).split("\n"), list[Counts](), 0
    for number, line in enumerate(lines, 1):
        if len(line) > _LONGEST_LINE or not (line := line.strip()):
            continue
        counts = readers[""].read(line)
        if counts is None and (prefixed := _PREFIX.fullmatch(line)):
            counts = readers[prefixed[1]].read(prefixed[2].strip())
        if counts is not None:
            found.append(counts)
            rest = number
    found += [reader.quoted for reader in readers.values() if reader.quoted]
    return (sum(found, Counts()) if found else None), "\n".join(lines[rest:])


class _Reader:
    """One stream of lines. Some runners' counts depend on what came before the closing line."""

    def __init__(self) -> None:
        # The last closing line seen inside pytest's quotation of a test's own output.
        self.quoted: Counts | None = None
        self._quoting = False
        self._inner_sessions = 0
        self._unittest_ran: int | None = None
        self._go_tests: Counter[str] | None = None
        self._jest_failed_files = 0
        self._after_mocha = False

    def read(self, line: str) -> Counts | None:
        if self._quoting or _PYTEST_CAPTURE.fullmatch(line):
            return self._quotation(line)
        if _PYTEST.fullmatch(line):
            return _named(line, _NUMBER_FIRST)
        return (
            self._unittest(line)
            or self._go(line)
            or self._jest(line)
            or self._mocha(line)
            or _single_line(line)
        )

    def _quotation(self, line: str) -> Counts | None:
        """A failing test's output may hold a whole test run, which is none of this suite's."""
        self._quoting = True
        if _PYTEST_START.fullmatch(line):
            self._inner_sessions += 1
        elif _PYTEST.fullmatch(line):
            counts = self.quoted = _named(line, _NUMBER_FIRST)
            if self._inner_sessions:
                self._inner_sessions -= 1
            elif counts.failed or counts.errors:
                self._quoting, self.quoted = False, None
                return counts
        return None

    def _unittest(self, line: str) -> Counts | None:
        if ran := _UNITTEST_RAN.fullmatch(line):
            self._unittest_ran = int(ran[1])
        elif self._unittest_ran is not None and _UNITTEST_END.fullmatch(line):
            total, self._unittest_ran = self._unittest_ran, None
            return _of_total(total, _named(line, _WORD_FIRST))
        return None

    def _go(self, line: str) -> Counts | None:
        """Without -v, Go names only the tests that fail, so packages are counted instead."""
        if line.startswith("=== RUN ") and self._go_tests is None:
            self._go_tests = Counter()
        elif self._go_tests is not None and (test := _GO_TEST.fullmatch(line)):
            self._go_tests[test[1]] += 1
        elif package := _GO_PACKAGE.fullmatch(line):
            tests, self._go_tests = self._go_tests, None
            failed = package[1] == "FAIL"
            if tests:
                # A panic or a time limit can fail the package without a line for any test.
                failures = max(tests["FAIL"], int(failed))
                return Counts(passed=tests["PASS"], failed=failures, skipped=tests["SKIP"])
            if failed:
                return Counts(errors=1) if package[2].startswith("[") else Counts(failed=1)
            return Counts(passed=int(package[1] == "ok" and "[no tests to run]" not in line))
        return None

    def _jest(self, line: str) -> Counts | None:
        if files := _JEST_FILES.fullmatch(line):
            self._jest_failed_files = int(files[1])
        elif _JEST.fullmatch(line):
            counts, failed_files = _named(line, _NUMBER_FIRST), self._jest_failed_files
            self._jest_failed_files = 0
            # A file that failed with no failing test did not load.
            return counts + Counts(errors=max(0, failed_files - counts.failed))
        return None

    def _mocha(self, line: str) -> Counts | None:
        self._after_mocha = bool(
            _MOCHA.fullmatch(line) or (self._after_mocha and _MOCHA_REST.fullmatch(line))
        )
        return _named(line, _NUMBER_FIRST) if self._after_mocha else None


def _single_line(line: str) -> Counts | None:
    for pattern, pairs in _OUTCOMES:
        if pattern.fullmatch(line):
            return _named(line, pairs)
    for pattern, pairs in _TOTALS:
        if closing := pattern.fullmatch(line):
            return _of_total(int(closing[1]), _named(line, pairs))
    if files := _VITEST_FILES.fullmatch(line):
        return Counts(errors=int(files[1]))
    return None


def _named(line: str, pairs: re.Pattern[str]) -> Counts:
    fields = Counter[str]()
    for pair in pairs.finditer(line):
        if field := _FIELD_OF.get(pair["word"].lower()):
            fields[field] += int(pair["number"])
    return Counts(**fields)


def _of_total(total: int, others: Counts) -> Counts:
    # Subtests, and errors outside any test, can outnumber the tests.
    return others + Counts(passed=max(0, total - others.total))
