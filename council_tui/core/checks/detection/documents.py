"""A test command from what a project tells agents and people.

Anybody may have written these files. Only a plain call of a known runner, or of one of the
project's own scripts, is taken from them.
"""

import re
import shlex
from collections.abc import Iterator

from council_tui.core.checks.detection.commands import installs, watches, words_of
from council_tui.core.checks.detection.folder import Folder
from council_tui.core.checks.detection.interpreter import interpreter_of
from council_tui.core.checks.detection.node import node_command, script_called
from council_tui.core.checks.detection.python import MANIFESTS, python_arguments, runs_tests
from council_tui.core.checks.detection.recipes import Recipe, recipe_named, script_at

FOR_AGENTS = ("agents.md", "claude.md")
FOR_PEOPLE = ("contributing.md", "readme.md")
_LONGEST_TEXT, _LONGEST_LINE, _MOST_COMMANDS = 200_000, 1000, 40
_SPAN = re.compile(r"`([^`]+)`")
_WARNING = re.compile(r"\b(?:never|not|don.t|avoid|instead of|rather than|deprecated)\b", re.I)
# Nothing that a shell would expand, chain or redirect, and no placeholder.
_PLAIN = re.compile(r"""[\w ./:=,@+"'-]{1,200}""", re.ASCII)
_ONLY_SOME = re.compile(
    r"::| (?:-k|-t|-run|-p|--filter|--test|--package|--lf|--doc|--lib|-bench|--fix|-u)\b"
    r"|path/to|\b(?:e2e|integration|bench\w*|watch|update\w*|cov\w*|debug|live|slow)\b"
    r"|(?:test_\w+\.py|[._](?:test|spec)\.\w+)(?!\S)"
)
# Each runner, and the files of which its folder has one.
_RUNNERS = {
    r"cargo (?:test|nextest run)": ("Cargo.toml",),
    r"go test": ("go.mod", "go.work"),
    r"deno test": ("deno.json", "deno.jsonc"),
    r"bun test": ("bun.lock", "bun.lockb"),
    r"mix test": ("mix.exs",),
    r"swift test": ("Package.swift",),
    r"(?:dart|flutter) test": ("pubspec.yaml",),
    r"(?:mvn|\./mvnw) (?:-\w+ )*test": ("pom.xml",),
    r"\./gradlew test": ("gradlew",),
    r"bin/rails test|bundle exec (?:rspec|rake test)": ("Gemfile",),
    r"vendor/bin/(?:phpunit|pest)": ("composer.json",),
}
# Any word but an option or Go's `./...` names some of the tests.
_OPTIONS = r"(?: (?:-[\w=,.-]+|\./\.\.\.))*"
# Options with which a runner starts some other program.
_RUNS_ANOTHER = re.compile(r" --?(?:exec|toolexec|config|init-script|eval)\b")


def documented_command(folder: Folder, files: tuple[str, ...]) -> str | None:
    """Of the first file that gives any, the command that is nearest to just "test"."""
    for file in files:
        text = "\n".join(folder.text(name) for name in folder.names if name.lower() == file)
        written = list(dict.fromkeys(filter(_may_run_all_tests, _code_in(text[:_LONGEST_TEXT]))))
        ranked = sorted(written[:_MOST_COMMANDS], key=_is_qualified)
        if command := next(filter(None, (_usable(folder, each) for each in ranked)), None):
            return command
    return None


def _code_in(text: str) -> Iterator[str]:
    fenced = moved = False
    for line in text.splitlines():
        line = line[:_LONGEST_LINE].strip()
        if line.startswith(("```", "~~~")):
            fenced, moved = not fenced, False
        elif fenced:
            command, _, remark = line.removeprefix("$ ").partition(" #")
            # What follows `cd` is for another folder.
            moved = moved or command.startswith("cd ")
            if not (moved or _WARNING.search(remark)):
                yield command.strip()
        else:
            for span in _SPAN.finditer(line):
                clause = re.split(r"[.;:] ", _SPAN.sub("", line[: span.start()]))[-1]
                if not _WARNING.search(clause):
                    yield span[1].strip()


def _may_run_all_tests(command: str) -> bool:
    unfit = _ONLY_SOME.search(command) or _RUNS_ANOTHER.search(command) or watches(command)
    return bool(re.search("test|rspec", command) and _PLAIN.fullmatch(command) and not unfit)


def _is_qualified(command: str) -> bool:
    return not re.search(r"\b(?:test|pytest|unittest|rspec)(?: -[\w-]+| \./\.\.\.)*$", command)


def _usable(folder: Folder, command: str) -> str | None:
    """As it has to be run in a worktree, if it is something that this folder has."""
    for runner, files in _RUNNERS.items():
        if re.fullmatch(f"(?:{runner}){_OPTIONS}", command) and folder.has(*files):
            return command
    words = words_of(command)
    if called := script_called(words):
        return None if called[1] or "test" not in called[0] else node_command(folder, (called[0],))
    if (arguments := python_arguments(words)) and runs_tests(arguments):
        is_runner = arguments[:2] in (["-m", "pytest"], ["-m", "unittest"])
        paths = [word for word in arguments if "/" in word or word.endswith(".py")]
        is_here = all(_is_own(folder, each) for each in paths) if paths else folder.has(*MANIFESTS)
        if is_here and (is_runner or arguments[0] in paths):
            quiet = ["-q"] if arguments == ["-m", "pytest"] else []
            return f"{interpreter_of(folder).command} {shlex.join(arguments + quiet)}"
    recipe = _recipe(folder, words)
    return (
        recipe.command if recipe and not (watches(recipe.body) or installs(recipe.body)) else None
    )


def _recipe(folder: Folder, words: list[str]) -> Recipe | None:
    match words:
        case ["make" | "just" | "task" as program, target]:
            return recipe_named(folder, program, target)
        case ["sh" | "bash" as shell, name] if _is_own(folder, name):
            return Recipe(f"{shell} {shlex.quote(name)}", folder.text(name))
        case [name] if "/" in name and shlex.quote(name) == name and _is_own(folder, name):
            return script_at(folder, name.removeprefix("./"))
    return None


def _is_own(folder: Folder, name: str) -> bool:
    return not name.startswith(("/", "-")) and ".." not in name and folder.holds(name)
