"""Which Python a project's tests run in."""

import base64
import hashlib
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from council_tui.core.checks.detection.folder import Folder, field

_USUAL_NAMES = (".venv", "venv", "env")
_PROGRAMS = ("bin/python", "Scripts/python.exe")
_PYTEST = ("lib/*/site-packages/pytest", "Lib/site-packages/pytest")


@dataclass(frozen=True)
class Interpreter:
    # The start of a shell command.
    command: str
    # Whether an environment of the project's was found, and has pytest.
    is_installed: bool = False
    has_pytest: bool = False


def interpreter_of(folder: Folder) -> Interpreter:
    for each in folder.upwards():
        usual = [name for name in _USUAL_NAMES if each.has(name)]
        names = usual + [name for name in each.names if name not in usual]
        # By a relative path, since every worktree has it at the same place.
        inside = [
            Interpreter(folder.way_to(each.path / name / program), True, _has_pytest(each, name))
            for name in names
            if each.holds(f"{name}/pyvenv.cfg") or each.holds(f"{name}/conda-meta")
            for program in _PROGRAMS
            if each.holds(f"{name}/{program}")
        ]
        if inside:
            return max(inside, key=lambda interpreter: interpreter.has_pytest)
        for path in _kept_elsewhere(each):
            if each.holds(python := f"{path}/bin/python"):
                return Interpreter(shlex.quote(python), True, _has_pytest(each, str(path)))
    for each in folder.upwards():
        # Where `uv sync` will put it. `uv run` would install, and reach for the network.
        if each.has("uv.lock", "pdm.lock"):
            return Interpreter(folder.way_to(each.path / ".venv/bin/python"))
        if each.has("poetry.lock"):
            return Interpreter("poetry run python")
    return Interpreter("python3")


def _has_pytest(folder: Folder, environment: str) -> bool:
    return any(any((folder.path / environment).glob(pattern)) for pattern in _PYTEST)


def _kept_elsewhere(folder: Folder) -> Iterator[Path]:
    """Poetry and Pipenv find an environment by the project's path, so not from a worktree."""
    environ = folder.environ
    if not (home := environ.get("HOME")):
        return
    if folder.has("poetry.lock"):
        settings = folder.toml("pyproject.toml")
        name = field(settings, "project", "name") or field(settings, "tool", "poetry", "name")
        start = re.sub(r"[\W_]+", "-", str(name or "non-package-mode")).lower()[:42]
        digest = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(folder.path)).digest())
        cache = environ.get("XDG_CACHE_HOME") or f"{home}/.cache"
        caches = f"{cache}/pypoetry", f"{home}/Library/Caches/pypoetry"
        for each in filter(None, (environ.get("POETRY_CACHE_DIR"), *caches)):
            store = Path(environ.get("POETRY_VIRTUALENVS_PATH") or f"{each}/virtualenvs")
            yield from sorted(store.glob(f"{start}-{digest[:8].decode()}-py*"), reverse=True)
    if folder.has("Pipfile"):
        store = Path(environ.get("WORKON_HOME") or f"{home}/.local/share/virtualenvs")
        for marker in sorted(store.glob("*/.project")):
            if folder.text(str(marker)).strip() == str(folder.path):
                yield marker.parent
