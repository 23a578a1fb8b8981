"""Files with many purposes, such as `pyproject.toml`, and the part of each that is about tests."""

import configparser
import json
import re
import tomllib
from collections.abc import Mapping
from typing import Any

# The headings of those parts.
_SECTIONS: Mapping[str, re.Pattern[str]] = {
    "pyproject.toml": re.compile(r"tool\.(pytest|tox|coverage)\b.*"),
    "Cargo.toml": re.compile(r"test|lib"),
    "setup.cfg": re.compile(r"tool:pytest"),
}
_HEADING = re.compile(r"^(?=\[\[?[\w.:\"' -]+\]\]?[ \t]*(?:[#;].*)?\r?$)", re.MULTILINE)
_NODE_SETTINGS = ("jest", "mocha", "ava")
# A change may have to mend these, and to gut one gains nothing.
_NOT_ABOUT_TESTS = re.compile(r"(pre|post)?(build|compile|dev|start|release|publish|prepare)\b")
UNREADABLE = (ValueError, TypeError, AttributeError, RecursionError, configparser.Error)


def has_a_test_part(path: str) -> bool:
    return path.rpartition("/")[2] in (*_SECTIONS, "package.json")


def settings_for_tests(path: str, text: str) -> object:
    """Its settings for tests, to compare with another version's. Raises one of UNREADABLE."""
    name, text = path.rpartition("/")[2], text.removeprefix("\ufeff")
    if name == "package.json":
        data = json.loads(text or "{}")
        return _test_scripts(data), [data.get(key) for key in _NODE_SETTINGS]
    if name == "setup.cfg":
        parser = configparser.ConfigParser(interpolation=None)
        parser.read_string(text)
        return dict(parser["tool:pytest"]) if "tool:pytest" in parser else None
    data = tomllib.loads(text)
    if name == "Cargo.toml":
        return data.get("test"), data.get("lib")
    return [data.get("tool", {}).get(key) for key in ("pytest", "tox", "coverage")]


def with_test_part(path: str, code: str, tests: str) -> str:
    """One version, with the other's settings for tests. Failing that, the other version whole."""
    try:
        if (wanted := settings_for_tests(path, tests)) == settings_for_tests(path, code):
            return code
        mixed = _mixed(path.rpartition("/")[2], code, tests)
        return mixed if settings_for_tests(path, mixed) == wanted else tests
    except UNREADABLE:
        return tests


def _mixed(name: str, code: str, tests: str) -> str:
    code, tests = code.removeprefix("\ufeff"), tests.removeprefix("\ufeff")
    if name == "package.json":
        ours, theirs = json.loads(code), json.loads(tests)
        scripts = ours.get("scripts", {})
        scripts = {key: scripts[key] for key in scripts if _NOT_ABOUT_TESTS.match(key)}
        ours = {key: value for key, value in ours.items() if key not in _NODE_SETTINGS}
        ours |= {key: theirs[key] for key in _NODE_SETTINGS if key in theirs}
        return json.dumps(ours | {"scripts": scripts | _test_scripts(theirs)}, indent=2) + "\n"

    def sections(text: str, *, about_tests: bool) -> list[str]:
        return [
            each
            for each in _HEADING.split(text)
            if about_tests == bool(_SECTIONS[name].fullmatch(each.partition("]")[0].strip("[ ")))
        ]

    return "".join([*sections(code, about_tests=False), "\n", *sections(tests, about_tests=True)])


def _test_scripts(manifest: Any) -> dict[str, object]:
    scripts = manifest.get("scripts", {})
    return {key: value for key, value in scripts.items() if not _NOT_ABOUT_TESTS.match(key)}
