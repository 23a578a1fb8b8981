"""A test command for a Python project."""

import re
import shlex
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

from council_tui.core.checks.detection.folder import Folder
from council_tui.core.checks.detection.interpreter import interpreter_of
from council_tui.core.checks.detection.tox import tox_commands

MANIFESTS = (
    *("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "tox.toml", "Pipfile"),
    *("requirements.txt", "manage.py", "pytest.ini"),
)
_TEST_FILE = re.compile(r"test_\w*\.py|\w+_test\.py|tests?\.py")
_PYTEST_SECTION = re.compile(r"^\[(?:tool[.:])?pytest\b", re.MULTILINE)
# How many test files are read to learn what they are written for.
_SAMPLE = 30
# Of pytest's options in a tox file, these choose tests. The rest report, often through plugins.
_CHOOSING = ("-m", "--ignore", "--pyargs", "--ds", "--doctest-glob")
_CHOOSING_WITH_VALUE = tuple(f"{option}=" for option in _CHOOSING)
_FLAG = re.compile(r"-[vqxsl]+|-r\w+|--(?:verbose|doctest-modules|strict[\w-]*|no-[\w-]+)|.*=.*")


def python_command(folder: Folder, enter: Callable[[Folder], bool]) -> str | None:
    """Test files are looked for in the folder, and in those below that `enter` accepts."""
    from_tox = [each for each in map(python_arguments, tox_commands(folder)) if each]
    tests = list(islice(_test_files(folder, enter), _SAMPLE))
    configured = folder.has("pytest.ini", "conftest.py") or any(
        _PYTEST_SECTION.search(folder.text(name))
        for name in ("pyproject.toml", "setup.cfg", "tox.ini")
    )
    if not (tests or configured or from_tox):
        return None
    python = interpreter_of(folder)
    for arguments in from_tox:
        if arguments[:2] == ["-m", "pytest"]:
            chosen = _choice_of_tests(folder, arguments[2:])
            return f"{python.command} {shlex.join(['-m', 'pytest', '-q', *chosen])}"
        if runs_tests(arguments) and "{" not in "".join(arguments):
            return f"{python.command} {shlex.join(arguments)}"
    if not (tests or configured):
        return None
    if folder.has("manage.py") and not configured:
        return f"{python.command} manage.py test"
    if not (configured or python.has_pytest) and _are_for_unittest(folder, tests):
        return " && ".join(f"{python.command} {each}" for each in _discoveries(folder, tests))
    # pytest does not look for files of these names by itself.
    only_plain = not configured and all(path.stem in ("test", "tests") for path in tests)
    named = [folder.way_to(path) for path in tests] if only_plain else []
    return " ".join([python.command, "-m pytest -q", *named])


def python_arguments(words: list[str]) -> list[str] | None:
    """What a command such as `uv run pytest -x` or `coverage run t.py` has Python do."""
    if words[:1] in (["uv"], ["poetry"], ["pdm"], ["pipenv"]) and words[1:2] == ["run"]:
        words = words[2:]
        while words[:1] in (["--frozen"], ["--locked"], ["--no-sync"], ["--all-extras"]):
            words = words[1:]
    if not words or words[0].startswith(("/", "~")):
        return None
    program, arguments = words[0].rpartition("/")[2], words[1:]
    if program in ("pytest", "py.test", "coverage"):
        arguments = ["-m", program.replace(".", ""), *arguments]
    elif not re.fullmatch(r"python[\d.]*", program):
        return None
    if arguments[:3] == ["-m", "coverage", "run"]:
        arguments = arguments[3:]
        while arguments and arguments[0].startswith("-") and arguments[0] != "-m":
            arguments = arguments[2 if arguments[0] in ("--source", "--rcfile") else 1 :]
    return arguments


def runs_tests(arguments: list[str]) -> bool:
    """`setup.py test` is left out: it installs what it lacks."""
    return arguments[:1] not in (["setup.py"], ["-c"]) and (
        arguments[:2] != ["-m", "pip"] and any("test" in word for word in arguments[:3])
    )


def _test_files(folder: Folder, enter: Callable[[Folder], bool]) -> Iterator[Path]:
    for each in chain([folder], filter(enter, folder.downwards(enter))):
        yield from (each.path / name for name in each.names if _TEST_FILE.fullmatch(name))


def _choice_of_tests(folder: Folder, arguments: list[str]) -> list[str]:
    chosen = []
    for before, word in zip(["-q", *arguments], arguments, strict=False):
        if "{" in word:
            continue
        is_option = word == "--doctest-modules" or word.startswith(_CHOOSING_WITH_VALUE)
        stands_alone = _FLAG.fullmatch(before) or not before.startswith("-")
        if before in _CHOOSING:
            chosen += [before, word]
        elif is_option or (stands_alone and folder.holds(word)):
            chosen.append(word)
    return chosen


def _are_for_unittest(folder: Folder, tests: list[Path]) -> bool:
    """Under unittest, a plain test function would silently not run."""
    texts = "\n".join(folder.text(str(path)) for path in tests)
    for_pytest = re.search(r"^(?:import pytest|from pytest|(?:async )?def test_)", texts, re.M)
    return "TestCase" in texts and not for_pytest


def _discoveries(folder: Folder, tests: list[Path]) -> list[str]:
    """unittest searches only packages, so it starts wherever a chain of them begins."""
    found = set()
    for path in tests:
        start = path.parent
        while start != folder.path and folder.holds(str(start / "__init__.py")):
            start = start.parent
        where = "" if start == folder.path else f" -s {folder.way_to(start)}"
        pattern = "" if path.name.startswith("test") else " -p '*_test.py'"
        found.add(f"-m unittest discover{where}{pattern}")
    return sorted(found)
