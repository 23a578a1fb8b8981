"""A test command from a Makefile, a justfile, a Taskfile or a script."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from council_tui.core.checks.detection.folder import Folder

_TARGETS = ("test", "tests", "check")
_FILES = {
    "just": ("justfile", ".justfile"),
    "make": ("gnumakefile", "makefile"),
    "task": ("taskfile.yml", "taskfile.yaml"),
}
# A recipe's first line, with the names of those that it needs. One of just's cannot be run bare
# if it has a parameter with no default.
_HEADS = {
    "just": re.compile(
        r"""@?(?P<names>[\w-]+)(?: +(?:\*\$?\w+|[+*]?\$?\w+=(?:"[^"]*"|'[^']*'|\w+)))*"""
        r" *:(?!=)(?P<needs>.*)"
    ),
    "make": re.compile(r"(?P<names>[\w./-][\w./ -]*)::?(?![:=])(?P<needs>[^=]*)"),
    "task": re.compile(r" {2}(?P<names>[\w:-]+):(?P<needs>(?: .*)?)"),
}
_SCRIPTS = (
    *("script/test", "scripts/test", "scripts/test.sh", "bin/test", "test.sh"),
    *("run_tests.sh", "run-tests.sh", "runtests.sh"),
)


@dataclass(frozen=True)
class Recipe:
    command: str
    # All that it runs, as far as its file shows.
    body: str


def recipes_in(folder: Folder) -> Iterator[Recipe]:
    for target in _TARGETS:
        yield from filter(None, (recipe_named(folder, program, target) for program in _FILES))
    yield from filter(None, (script_at(folder, name) for name in _SCRIPTS))


def script_at(folder: Folder, name: str) -> Recipe | None:
    text = folder.text(name)
    if text and os.access(folder.path / name, os.X_OK):
        return Recipe(f"./{name}", re.sub(r"(?m)^[ \t]*#.*", "", text))
    return None


def recipe_named(folder: Folder, program: str, target: str) -> Recipe | None:
    file = next((name for name in folder.names if name.lower() in _FILES[program]), None)
    bodies: dict[str, list[str]] = {}
    needs: dict[str, list[str]] = {}
    current: list[str] = []
    for line in folder.text(file).splitlines() if file else []:
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if head := _HEADS[program].fullmatch(line.partition(" #")[0].rstrip()):
            current = []
            for name in head["names"].split():
                bodies[name] = current
                needs.setdefault(name, []).extend(head["needs"].split())
        elif line[0].isspace():
            current.append(line)
        else:
            current = []
    if target not in bodies:
        return None
    reached, waiting = set(), [target]
    while waiting:
        if (name := waiting.pop()) in bodies and name not in reached:
            reached.add(name)
            waiting += needs[name]
    body = "\n".join(line for name in sorted(reached) for line in bodies[name])
    return Recipe(f"{program} {target}", body)
