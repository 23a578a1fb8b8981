"""Guessing a project's test command from its files. A person confirms it before it is run."""

import fnmatch
from collections.abc import Mapping
from pathlib import Path

from council_tui.core.checks.detection import node, python
from council_tui.core.checks.detection.commands import installs, watches
from council_tui.core.checks.detection.documents import FOR_AGENTS, FOR_PEOPLE, documented_command
from council_tui.core.checks.detection.folder import Folder, field
from council_tui.core.checks.detection.interpreter import interpreter_of
from council_tui.core.checks.detection.recipes import recipes_in
from council_tui.core.checks.detection.tox import tox_commands

# The first match wins.
_BY_FILE = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    # With -q, Maven would not say how many tests passed.
    "mvnw": "./mvnw -B test",
    "pom.xml": "mvn -B test",
    "gradlew": "./gradlew test",
    "settings.gradle*": "gradle test",
    "mix.exs": "mix test",
    ".rspec": "bundle exec rspec",
    "phpunit*.xml*": "vendor/bin/phpunit",
    "*.sln": "dotnet test",
    "*.slnx": "dotnet test",
    "Package.swift": "swift test",
    "build.sbt": "sbt test",
    "build.zig": "zig build test",
}
_MANIFESTS = ("package.json", "Gemfile", "deno.json", "deno.jsonc", *python.MANIFESTS, *_BY_FILE)
# How far down projects are looked for, and how many one command may chain.
_DEEPEST, _MOST_PROJECTS = 3, 12


def propose_check(folder: Path, environ: Mapping[str, str] | None = None) -> str | None:
    """A shell command to run in `folder`. Finding it runs nothing."""
    top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    start = Folder(folder, top, environ or {})
    command = _own(start) or _below(start) or _last_resort(start) or _above(start)
    return command if command and command.isprintable() else None


def _own(folder: Folder) -> str | None:
    recipes = (r.command for r in recipes_in(folder) if not (watches(r.body) or installs(r.body)))
    return documented_command(folder, FOR_AGENTS) or _by_convention(folder) or next(recipes, None)


def _by_convention(folder: Folder) -> str | None:
    """Where languages share a folder, the tests of each whose dependencies are installed."""
    is_python = folder.has(*python.MANIFESTS)

    def may_hold_tests(below: Folder) -> bool:
        nearest = below.path.relative_to(folder.path).parts[0]
        return nearest.startswith("test") or (is_python and not _has_manifest(below))

    for_node, other = node.node_command(folder), _by_file(folder)
    for_python = python.python_command(folder, may_hold_tests)
    ready = (
        for_node if for_node and node.is_installed(folder) else None,
        other,
        for_python if for_python and is_python and interpreter_of(folder).is_installed else None,
    )
    return " && ".join(filter(None, ready)) or for_node or for_python


def _by_file(folder: Folder) -> str | None:
    cargo = folder.toml("Cargo.toml")
    # Without the flag, a top that is itself a package tests only that one.
    if field(cargo, "package") and field(cargo, "workspace", "members"):
        return "cargo test --workspace"
    for pattern, command in _BY_FILE.items():
        if fnmatch.filter(folder.names, pattern):
            return command
    if folder.has("Gemfile") and folder.has("spec"):
        return "bundle exec rspec"
    if folder.has("Gemfile") and folder.has("test") and folder.has("Rakefile"):
        return "bin/rails test" if folder.holds("bin/rails") else "bundle exec rake test"
    if folder.has("deno.json", "deno.jsonc") and not folder.has("package.json"):
        has_task = field(folder.json("deno.json"), "tasks", "test")
        return "deno task test" if has_task else "deno test"
    return None


def _has_manifest(folder: Folder) -> bool:
    names = folder.names
    return folder.has(*_MANIFESTS) or any(
        fnmatch.filter(names, pattern) for pattern in _BY_FILE if "*" in pattern
    )


def _below(top: Folder) -> str | None:
    """The tests of every project in the subfolders."""
    found: dict[Path, str] = {}

    def enter(folder: Folder) -> bool:
        return folder.path not in found and len(folder.path.parts) - len(top.path.parts) < _DEEPEST

    packages_only, together = True, node.workspace_command(top)
    for folder in top.downwards(enter):
        if _has_manifest(folder) and (command := _own(folder)):
            found[folder.path] = command
            packages_only = packages_only and command == f"{node.manager_of(top)} run test"
            if len(found) > _MOST_PROJECTS:
                break
    if found and together and packages_only:
        return together
    if len(found) > _MOST_PROJECTS:
        return None
    steps = [f"cd {top.way_to(path)} && {command}" for path, command in sorted(found.items())]
    return steps[0] if len(steps) == 1 else " && ".join(f"({step})" for step in steps)


def _last_resort(folder: Folder) -> str | None:
    """What is less sure to be the tests, or installs something before it runs them."""
    recipes = (recipe.command for recipe in recipes_in(folder) if not watches(recipe.body))
    return (
        documented_command(folder, FOR_PEOPLE)
        or python.python_command(folder, lambda below: not _has_manifest(below))
        or next(recipes, None)
        or ("tox -e py" if tox_commands(folder) else None)
    )


def _above(start: Folder) -> str | None:
    for folder in list(start.upwards())[1:]:
        if command := _own(folder):
            return f"cd {start.way_to(folder.path)} && {command}"
    return None
