"""Telling "the tests cannot run here" from "a test fails"."""

import re
from collections.abc import Iterator

from council_tui.core.checks.counts import Counts, read_counts
from council_tui.core.domain.results import Evidence
from council_tui.core.domain.sandbox_grants import advice_on_check
from council_tui.core.domain.text import clean, one_line

# The cause is near the end of the output, and a line that names it is short.
_TAIL, _LONGEST_LINE = 100_000, 600
# How many lines a package manager or make adds after the command that stopped it.
_LAST_LINES = 20
_PYTEST_NOTHING_COLLECTED, _SHELL_NOT_FOUND = 5, 127


def _lines_like(*patterns: str) -> list[re.Pattern[str]]:
    """At the start of a line, or after the prefix of pnpm, turbo or lerna."""
    return [re.compile(rf"(?:\S+:\S+: |@\S+: |\S+ \S+: )?\s*(?:{each})") for each in patterns]


_NO_COMMAND = _lines_like(
    r"\S*sh: (?:(?:line )?\d+: )?(?:exec: )?(\S+): (?:command )?not found$",
    r"\S*sh: (?:line \d+: )?(\S+): (?:No such file or directory|cannot execute: required file.*)$",
    r"\S*sh: (?:\d+: )?cannot open (\S+): No such file",
    r"zsh:(?:\d+:)? command not found: (\S+)$",
    r"\S*env: [‘']?([^\s’']+)[’']?: No such file or directory$",
    r"g?make(?:\[\d+\])?: (\S+): (?:No such file or directory|Command not found)$",
    r"'(\S+)' is not recognized as an internal or external command",
    r"error: Failed to spawn: `(\S+)`",
    r"error: no such (?:sub)?command: `(\S+)`",
    r"(?:bundler: c|C)ommand not found: (\S+)$",
    r"ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL\s+Command \"(\S+)\" not found",
)
_NO_SCRIPT = _lines_like(
    r"(?:npm (?:error|ERR!)|\[?ERR_PNPM_NO_SCRIPT\]?)\s+[Mm]issing script: \"?([^\s\"]+)",
    r"error Command \"(\S+)\" not found",
    r"Usage Error: Couldn't find a script named \"(\S+)\"",
    r"error: Script not found \"(\S+)\"",
    r"g?make: \*\*\* No rule to make target [`']([^\s']+)'\.",
    r"error: [Jj]ustfile does not contain recipe `(\S+)`",
)
_NO_FILE = _lines_like(
    r"npm (?:error|ERR!) enoent .*open '.*(package\.json)'",
    r"\[?ERR_PNPM_NO_IMPORTER_MANIFEST_FOUND\]?\s+No (package\.json)",
    r"error: could not find `(Cargo\.toml)`",
    r"(?:go: |pattern \S+ ).*(?:does not contain|cannot find) (main module)",
    r"error: [Nn]o (justfile) found",
    r"ERROR: file or directory not found: (\S+)",
    r"\S*python[\d.]*: can't open file '(?:.*/)?([^/']+)'",
)
_NO_PYTHON_MODULE = _lines_like(
    r"(?:E +)?(?:ModuleNotFound|Import)Error: (?:.*: )?No module named '?([\w.]+)",
    r"\S*python[\d.]*(?:\.exe)?: (?:.*\(ModuleNotFoundError: )?No module named '?([\w.]+)",
)
_NO_NODE_MODULE = _lines_like(
    r"(?:# |Exception during run: )?(?:\w*Error(?: \[\w+\])?: |\S+ (?:- )?error TS2307: )?"
    r"Cannot find (?:module|package) '([^']+)'",
    r"(?:\S+ (?:- )?)?error TS2688: Cannot find type definition file for '([^']+)'",
    r"Error: Failed to (?:resolve import \"|load url |resolve entry for package \")([^\s\"]+)",
)
_NO_PACKAGE = _lines_like(
    r"\S+ (?:no required module provides|missing go\.sum entry for module providing) package "
    r"([^\s;]+)",
    r"(?:go|\S+\.go:\d+:\d+): (\S+): module lookup disabled by GO",
    r"error: no matching package named `(\S+)` found",
    r"(?:.*: in `require': |.*:in [`']\S+': )?cannot load such file -- ([^\s/]\S*)",
    r".*Could not find (?:gem ')?([\w.-]+).* in (?:locally installed gems|any of the sources)",
    r".*Failed opening required '.*(vendor/autoload\.php)'",
    r"\[ERROR\] .* in offline mode and the artifact (\S+) has not been downloaded",
)
_NO_PLUGIN = _lines_like(r"(?:pytest|__main__\.py|python\S* -m pytest): error: unrec.*?: (-[\w-]+)")
_NO_TESTS = _lines_like(
    r"(?:=+ )?no tests ran in ",
    r"Ran 0 tests in ",
    r"(?:Error: )?No test(?:s| files) found",
    r"\W*Couldn.t find any files to test",
    r"No tests executed!",
    r"(?:\[INFO\] )?No tests to run\.",
    r"no packages to test$",
)
_ASSERTION = _lines_like(r"(?:E +)?AssertionError\b", r"thread '.*panicked at ", r"--- FAIL: ")
_FAULT_IN_CODE = re.compile(
    r"\b(?:Syntax|Indentation|Name|Reference|Type)Error\b(?!: fetch failed)|cannot import name"
    r"|error\[E\d+\]|error TS\d+|\[build failed\]|COMPILATION ERROR"
)
# unittest and node report a file that did not load as one test that went wrong.
_UNITTEST_ERROR = _lines_like(r"ERROR: (?!setUp)\w+ \((?!unittest\.loader\.)[\w.]+\)")
_NODE_FILE_FAILED = _lines_like(r"(?:error: )?'test failed'$")
# Packages that share their first name, so that a missing one is reported with a dot.
_NAMESPACES = ("google", "azure", "zope", "ruamel", "jaraco", "backports", "opentelemetry")
_GENERATED_PYTHON = re.compile(r"_\w+|version|\w+_pb2\w*")
_BUILT_JAVASCRIPT = re.compile(r"/node_modules/|/(?:dist|build|out)(?:/[^/]+){0,2}$|\.node$")

_INSTALL = "Install the project's dependencies in your checkout"
_CORRECT = "Choose another test command."


def obstacle_in(
    command: str, exit_code: int | None, output: str, *, sandboxed: bool, online: bool
) -> str | None:
    """Why the tests could not run, and what to do. None if they ran, or the code is at fault.

    Output alone cannot tell a dependency from a top-level module of the project. So an obstacle
    that a change has and its base has not is the change's doing.
    """
    found, after_tests = read_counts(output)
    counts, lines = found or Counts(), _last_lines(output)
    if exit_code == 0:
        is_empty = not counts.total and (found or _first(_NO_TESTS, lines))
        return _no_tests(command) if is_empty else None
    if _a_test_failed(counts, lines):
        return None
    if counts.passed:
        # One suite passed, and the next step could not start.
        went_wrong = counts.failed or counts.errors
        return None if went_wrong else _missing_program(_last_lines(after_tests))
    if missing := _missing_program(lines) or _missing_module(lines):
        return missing
    if any(map(_FAULT_IN_CODE.search, lines)):
        return None
    if sandboxed and (advice := advice_on_check("\n".join(lines), online=online)):
        return f"The sandbox stopped the check before any test ran. {advice}"
    if exit_code == _SHELL_NOT_FOUND:
        return f"A program that `{one_line(command, 80)}` needs was not found. {_INSTALL}."
    if (exit_code == _PYTEST_NOTHING_COLLECTED and "pytest" in command) or (
        exit_code is not None and not counts.total and _first(_NO_TESTS, lines)
    ):
        return _no_tests(command)
    return None


def _last_lines(output: str) -> list[str]:
    lines = clean(output[-_TAIL:]).split("\n")
    return [line[:_LONGEST_LINE].rstrip() for line in lines if line.strip()]


def _names(patterns: list[re.Pattern[str]], lines: list[str]) -> Iterator[str]:
    for line in lines:
        for pattern in patterns:
            if match := pattern.match(line):
                yield one_line(match[match.lastindex or 0], 200)


def _first(patterns: list[re.Pattern[str]], lines: list[str]) -> str | None:
    return next(_names(patterns, lines), None)


def _a_test_failed(counts: Counts, lines: list[str]) -> bool:
    unloaded = len(list(_names(_NODE_FILE_FAILED, lines)))
    return counts.failed > unloaded or bool(_first(_ASSERTION + _UNITTEST_ERROR, lines))


def _no_tests(command: str) -> str:
    return f"`{one_line(command, 80)}` found no tests. Add some, or choose another test command."


def _missing_program(lines: list[str]) -> str | None:
    """Only where it ended the run: a script may go on without a program that it looked for."""
    last = lines[-_LAST_LINES:]
    if name := _first(_NO_SCRIPT, last):
        return f"The project has no script or target named `{name}`. {_CORRECT}"
    if name := _first(_NO_FILE, last):
        return f"The test command needs `{name}`, which is not in its folder. {_CORRECT}"
    if any(map(_FAULT_IN_CODE.search, last)) or not (name := _first(_NO_COMMAND, last)):
        return None
    return (
        f"The command `{name}` was not found. Install it or the project's dependencies, "
        "or choose another test command."
    )


def _missing_module(lines: list[str]) -> str | None:
    for name in _names(_NO_PYTHON_MODULE, lines):
        package, _, module = name.rpartition(".")
        if not package or package.partition(".")[0] in _NAMESPACES:
            return (
                f"The module `{name}` is not installed. {_INSTALL}, unless the task is to write it."
            )
        if _GENERATED_PYTHON.fullmatch(module):
            return _not_built(name)
    for name in _names(_NO_NODE_MODULE, lines):
        if not re.match(r"[./~#$]|@/|\w:", name):
            return f"The package `{name}` is not installed, or not built. {_INSTALL}."
        if _BUILT_JAVASCRIPT.search(name):
            return _not_built(name)
    if package_name := _first(_NO_PACKAGE, lines):
        return f"The package `{package_name}` is not installed. {_INSTALL}."
    if option := _first(_NO_PLUGIN, lines):
        return f"pytest has no plugin that takes `{option}`. {_INSTALL}."
    return None


def _not_built(name: str) -> str:
    return f"`{name}` is missing, and seems to come from a build. Build it in your checkout."


def fail_if_tests_start_on(other: Evidence | None, evidence: Evidence) -> None:
    """Where the tests start on another tree, it is this one's files that stop them."""
    if evidence.cannot_run == "start" and other and other.status != "not-run":
        evidence.status, evidence.cannot_run = "failed", None
        how = f"exited with {evidence.exit_code}" if evidence.exit_code else "ran no test"
        evidence.summary = f"The check {how}. Its tests start on other code, but not on this."
