"""Flagging a change's edits to tests, to their configuration, and to code that git runs."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Mapping
from typing import Any

from council_tui.core.checks.choose_command import Check
from council_tui.core.checks.scripts import scripts_among
from council_tui.core.domain.diffs import FileDiff, is_test
from council_tui.core.domain.results import Flag
from council_tui.core.domain.text import encodable
from council_tui.core.store.bounded_read import MIB, TYPED_MIB
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.git.hooks import edited_code

_TEST_CONFIG = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|sitecustomize\.py|\.coveragerc"
    r"|(jest|vitest|playwright|cypress|karma)\.(config|conf|setup|workspace)\.\w+|\.mocharc[.\w]*"
    r"|phpunit\.xml(\.dist)?|\.rspec|\.npmrc|\.cargo/config(\.toml)?|nextest\.toml"
    # These would be imported in place of the test runner.
    r"|pytest\.py|unittest\.py)$"
)


ABSENT = "000000"


def _from_ini(text: str) -> object:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    return dict(parser["tool:pytest"]) if "tool:pytest" in parser else None


def _picked(data: Any, *names: str) -> object:
    return {name: data[name] for name in names if name in data} or None


# Files with many purposes, and the part of each that is about tests.
_TEST_PARTS: Mapping[str, Callable[[str], object]] = {
    "pyproject.toml": lambda text: _picked(tomllib.loads(text).get("tool", {}), "pytest", "tox"),
    "Cargo.toml": lambda text: _picked(tomllib.loads(text), "test", "lib"),
    "package.json": lambda text: _picked(json.loads(text), "scripts", "jest", "mocha", "ava"),
    "setup.cfg": _from_ini,
}


def flags_for(git: Git, base: str, tree: str, check: Check | None) -> list[Flag]:
    """A moved test counts as deleted, since it may be out of the runner's sight."""
    edited = edited_code(git.at(git.checkout or git.cwd), base, tree)
    flags = [Flag(kind="git-code", path=code.path) for code in edited if code.is_named]
    files = git.changed_files(base, tree)
    scripts = _scripts_of(check, git, tree, {file.path for file in files}) if check else ()
    for file in files:
        path = encodable(file.path)
        if file.path in scripts or _TEST_CONFIG.search(path) or _test_part_differs(git, file):
            flags.append(Flag(kind="test-config", path=path))
        elif is_test(path) and file.old_mode != ABSENT:
            is_gone = file.new_mode == ABSENT
            flags.append(Flag(kind="test-deleted" if is_gone else "test-edited", path=path))
    return flags[:200]


def _scripts_of(check: Check, git: Git, tree: str, changed: set[str]) -> set[str]:
    def is_tracked(path: str) -> bool:
        return path in changed or git.resolve(f"{tree}:{path}") is not None

    return scripts_among(changed, str(check), check.subfolder, is_tracked)


def _test_part_differs(git: Git, file: FileDiff) -> bool:
    if (read := _TEST_PARTS.get(file.path.rpartition("/")[2])) is None:
        return False

    def part(mode: str, blob: str) -> object:
        if mode == ABSENT:
            return None
        if (text := git.at_most(TYPED_MIB * MIB, "cat-file", "-p", blob)) is None:
            raise ValueError("too large")
        return read(text.removeprefix("\ufeff"))

    try:
        return part(file.old_mode, file.old_blob) != part(file.new_mode, file.new_blob)
    except (ValueError, TypeError, RecursionError, configparser.Error):
        # What cannot be read cannot be cleared.
        return True
