"""The commands that tox would run, which work as well in the project's own environment."""

import configparser
import re
from contextlib import suppress

from council_tui.core.checks.detection.commands import words_of
from council_tui.core.checks.detection.folder import Folder, field

_POSARGS = re.compile(r"\{posargs(?::((?:[^{}]|\{[^{}]*\})*))?\}|\[\]")
_KNOWN = {
    r"\{/\}": "/",
    r"\{(?:toxinidir|tox_root)\}/": "",
    r"\{(?:toxinidir|tox_root)\}": ".",
    r"\{env_?python\}": "python",
}


def tox_commands(folder: Folder) -> list[list[str]]:
    """Each as its words. What only tox can fill in is left in braces."""
    commands = _in_ini(folder.text("tox.ini")) or _in_ini(folder.text("setup.cfg"))
    for settings in folder.toml("tox.toml"), field(folder.toml("pyproject.toml"), "tool", "tox"):
        listed = field(settings, "env_run_base", "commands")
        legacy = field(settings, "legacy_tox_ini")
        commands += [_words(each) for each in listed] if isinstance(listed, list) else []
        commands += _in_ini(legacy) if isinstance(legacy, str) else []
    return [[_filled(word) for word in words] for words in commands if words]


def _in_ini(text: str) -> list[list[str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error):
        parser.read_string(text)
        lines = parser.get("testenv", "commands").replace("\\\n", " ").splitlines()
        return [words_of(_POSARGS.sub(lambda found: found[1] or "", line)) for line in lines]
    return []


def _words(item: object) -> list[str]:
    if isinstance(item, list):
        return [word for each in item for word in _words(each)]
    if isinstance(item, dict):
        return _words(item.get("default"))
    if isinstance(item, str):
        return words_of(found[1] or "") if (found := _POSARGS.fullmatch(item)) else [item]
    return []


def _filled(word: str) -> str:
    for pattern, value in _KNOWN.items():
        word = re.sub(pattern, value, word)
    return word
