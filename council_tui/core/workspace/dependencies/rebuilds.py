"""Borrowed things that were built from other sources than a tree's, and how to build them again."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from council_tui.core.domain.diffs import is_test
from council_tui.core.domain.errors import ConfigError
from council_tui.core.store.files import read_object
from council_tui.core.workspace.borrowing_rules import Borrowed, is_made_from
from council_tui.core.workspace.dependencies.installers import NODE_MANAGERS, installer_for
from council_tui.core.workspace.dependencies.manifests import Command

_NATIVE = re.compile(r"\.(c|cc|cpp|cxx|h|hpp|pyx|pxd|pxi|rs|f|f90|zig|cu)$")
_NOT_BUILT = re.compile(r"\.(md|rst)$|(^|/)(\.git|LICEN[CS]E)")
_BUILD_FILES = ("setup.py", "pyproject.toml", "package.json", "Makefile", "CMakeLists.txt")


@dataclass(frozen=True)
class Stale:
    item: Borrowed
    # A source of it that has changed. None if its source is gone, so that it should be too.
    source: str | None
    rebuild: Command | None


def stale_in(worktree: Path, items: list[Borrowed], changed: Sequence[str]) -> list[Stale]:
    """Cargo, make and their kin see to their own folders. It blocks."""
    sources, found = [Path(each) for each in changed if not _NOT_BUILT.search(each)], []
    for item in items:
        path = Path(item.path)
        project = next((each for each in path.parents if _has_build_file(worktree / each)), Path())
        own = [each for each in sources if each.is_relative_to(project)]
        if item.kind == "build" and (worktree / project / "package.json").is_file():
            causes = [] if path.name == "target" or path.parent != project else own
        elif item.kind == "compiled":
            causes = [e for e in own if _NATIVE.search(e.name) and not is_test(e.as_posix())]
        elif item.kind == "generated" and not item.is_folder:
            causes = [each for each in own if is_made_from(item.path, each.as_posix())]
        else:
            continue
        left = [each.as_posix() for each in causes if item.is_folder or (worktree / each).exists()]
        rebuild = _rebuild(worktree, project, item) if left or item.kind == "compiled" else None
        # With no script to build it, such a folder may not come from these sources at all.
        if causes and (rebuild or not item.is_folder):
            found.append(Stale(item, next(iter(left), None), rebuild))
    return found


def builds_first(worktree: Path, subfolder: str, check: str) -> bool:
    """Whether the check, or the test script that it runs, begins with a build of its own."""
    scripts = _scripts(worktree / subfolder) if re.search(r"\btest\b", check) else {}
    said = [check, *(str(scripts.get(name, "")) for name in ("pretest", "test"))]
    return any(re.search(r"\b(npm|pnpm|yarn|bun) (run )?build(\s|$)", each) for each in said)


def _has_build_file(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _BUILD_FILES)


def _rebuild(worktree: Path, project: Path, item: Borrowed) -> Command | None:
    if not item.is_folder and (worktree / project / "setup.py").is_file():
        return Command(str(project), ["python3", "setup.py", "build_ext", "--inplace", "--force"])
    # From the top of a workspace, since one package's output may be built into another's.
    for folder in reversed([project, *project.parents]):
        if "build" in _scripts(worktree / folder):
            drivers = (installer_for(worktree / each) for each in (folder, *folder.parents))
            managers = (each.package_manager for each in drivers if each)
            manager = next((each for each in managers if each in NODE_MANAGERS), "npm")
            return Command(str(folder), [manager, "run", "build"])
    return None


def _scripts(folder: Path) -> dict[str, object]:
    with suppress(ConfigError):
        if isinstance(scripts := read_object(folder / "package.json").get("scripts"), dict):
            return scripts
    return {}
