"""Tests that cannot run are told from tests that fail, in what real runners print."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_tui.core.checks.cannot_run import obstacle_in
from tests.core.checks.outputs import FORMS, RUNS

# Every other recorded run has no obstacle.
CAUSES = {
    "The module `yamlx` is not": "pytest-no-module pytest-conftest-no-module unittest-no-module",
    "The module `pytest` is not": "no-pytest",
    "The package `left-padx` is not": "node-no-module node-tap-no-module node-no-package "
    "jest-no-module vitest-no-module mocha-no-module tsc-no-module",
    "`example.com/lib` is not": "go-no-module",
    "`itoa` is not": "cargo-flag-offline",
    "`railsx` is not": "rspec-no-module",
    "maven-resources-plugin": "maven-offline",
    "no plugin that takes `--cov`": "pytest-no-plugin",
    "`shop._version` is missing": "pytest-not-built",
    "`./dist/index.js` is missing": "node-not-built",
    "found no tests": "pytest-empty unittest-empty node-empty jest-empty vitest-empty mocha-empty "
    "ava-empty go-empty go-none-match cargo-empty rspec-empty phpunit-empty",
    "needs `tests`": "pytest-no-path",
    "needs `package.json`": "npm-no-manifest",
    "no script or target named `test`": "npm-no-script pnpm-no-script make-no-target "
    "just-no-recipe",
    "`jestx` was not found": "npm-no-command pnpm-no-command",
    "`poetryx` was not found": "bash-no-command",
    "`.venv/bin/python` was not found": "sh-no-file",
    "`toxx` was not found": "make-no-command",
    "`pytestx` was not found": "uv-no-command",
    "`tsdx` was not found": "node-then-no-command",
    "had no network": "cargo-offline",
    "write only in the worktree": "read-only",
}
CAUSE_OF = {name: cause for cause, names in CAUSES.items() for name in names.split()}


def obstacle(name, form="plain", *, before="", sandboxed=True, online=False):
    run = RUNS[name]
    output = FORMS[form](before + run["output"])
    return obstacle_in(run["command"], run["exit_code"], output, sandboxed=sandboxed, online=online)


@pytest.mark.parametrize("name", CAUSE_OF)
def test_the_cause_is_named(name):
    for form in FORMS:
        assert CAUSE_OF[name] in (obstacle(name, form) or ""), form


@pytest.mark.parametrize("name", sorted(RUNS.keys() - CAUSE_OF.keys()))
def test_failing_tests_and_faults_in_the_code_are_no_obstacle(name):
    for form in FORMS:
        assert obstacle(name, form) is None, form


@pytest.mark.parametrize("name", ["pytest", "unittest", "node-spec", "go", "cargo", "ava-passing"])
def test_nothing_that_tests_print_makes_an_obstacle(name):
    for words in ("npm-no-command", "no-pytest", "cargo-offline", "read-only", "jest-empty"):
        assert obstacle(name, before=RUNS[words]["output"]) is None, words


def test_the_sandbox_is_blamed_only_for_what_it_withheld():
    assert obstacle("cargo-offline", online=True) is None
    assert obstacle("cargo-offline", sandboxed=False) is None
    assert obstacle("read-only", sandboxed=False) is None
    assert obstacle("cargo-compile", before="warning: Read-only file system\n") is None


@pytest.mark.parametrize(
    ("exit_code", "output"),
    [
        (1, "sh: 1: jest: not found\nAssertionError: the wrong message"),
        (1, "AssertionError: No module named 'yaml'"),
        (1, "ci.sh: 2: lsb_release: not found\nSyntaxError: invalid syntax"),
        (5, "five things are wrong"),
        (1, ""),
        (0, ""),
        (None, ""),
    ],
)
def test_a_script_that_simply_fails_has_no_obstacle(exit_code, output):
    assert obstacle_in("./ci.sh", exit_code, output, sandboxed=True, online=False) is None


def test_a_shell_in_another_language_is_understood_by_its_exit_code():
    found = obstacle_in("tox", 127, "bash: tox : commande introuvable", sandboxed=True, online=True)
    assert "`tox` needs was not found" in found


@given(st.text(), st.text(), st.sampled_from(sorted(CAUSE_OF)))
def test_the_answer_is_one_short_line_whatever_the_output_holds(command, noise, name):
    run = RUNS[name]
    output = f"{noise}\n{run['output']}"
    found = obstacle_in(command, run["exit_code"], output, sandboxed=True, online=False)
    assert found and len(found) < 400 and not {"\n", "\x1b"} & set(found)
