"""A test command from package.json."""

import re
import shlex

from council_tui.core.checks.detection.commands import installs, watches, words_of
from council_tui.core.checks.detection.folder import Folder, field

_LOCKS = {
    "pnpm": ("pnpm-lock.yaml", "pnpm-workspace.yaml"),
    "npm": ("package-lock.json", "npm-shrinkwrap.json"),
    "bun": ("bun.lock", "bun.lockb"),
    "yarn": ("yarn.lock",),
}
# Each runs a program that is installed, and fetches none.
_EXEC = {"npm": "npm exec --no --", "pnpm": "pnpm exec", "yarn": "yarn run", "bun": "bun run"}
_SCRIPTS = ("test", "test:ci", "test:run", "test:once", "tests", "test:unit", "test-unit", "unit")
# Runners that watch unless told not to: how each starts, what tells it, and the flag to add.
_WATCHING_BY_DEFAULT = (
    (r"vitest", r"run|--run|--no-watch|--watch=false", "--run"),
    (r"(?:react-scripts|craco|react-app-rewired) test", r"--watchAll=false", "--watchAll=false"),
    (r"ng test", r"--no-watch|--watch[= ]false", "--watch=false"),
    (r"karma start", r"--single-run", "--single-run"),
)
_WATCH_FLAG = re.compile(
    r" (?:--watch(?:All|-all)?(?:=true)?|--ui)(?!\S)|(?<=vitest) (?:watch|dev)\b"
)
_SHORT_WATCH_FLAG = re.compile(r"(\b(?:mocha|ava|vitest)\b.*) -w(?!\S)")
_PROGRAM = re.compile(r"((?:\w+=\S* +)*)(\S+)")
_RUNNERS = ("jest", "vitest", "mocha", "ava", "tap", "ng", "karma", "react-scripts", "cross-env")
# With one of these options, a script of some other package is meant.
_ELSEWHERE = re.compile(r"(?:--workspaces?|--prefix|--filter|--recursive|-ws|-r|-C)(?:=|$)")
# Scripts may call each other in a circle.
_MOST_CALLS = 100


def manager_of(folder: Folder) -> str:
    for each in folder.upwards():
        manifest = each.json("package.json")
        pinned = field(manifest, "devEngines", "packageManager", "name")
        named = str(field(manifest, "packageManager") or pinned).partition("@")[0]
        locked = (manager for manager, locks in _LOCKS.items() if each.has(*locks))
        if manager := named if named in _LOCKS else next(locked, None):
            return manager
    return "npm"


def is_installed(folder: Folder) -> bool:
    return any(each.has("node_modules", ".pnp.cjs") for each in folder.upwards())


def node_command(folder: Folder, names: tuple[str, ...] = _SCRIPTS) -> str | None:
    """The first of these scripts that ends by itself offline, or else one that is made to."""
    scripts = field(folder.json("package.json"), "scripts")
    if not isinstance(scripts, dict):
        return None
    texts = {name: text for name, text in scripts.items() if isinstance(text, str)}
    manager = manager_of(folder)
    commands = {
        name: _Scripts(folder, manager, texts).plain(name)
        for name in names
        if _does_something(texts.get(name, ""))
    }
    unchanged = (each for name, each in commands.items() if each == f"{manager} run {name}")
    return next(unchanged, None) or next(filter(None, commands.values()), None)


def workspace_command(folder: Folder) -> str | None:
    """What runs each package's `test` script, if the folder is the top of a workspace."""
    manager = manager_of(folder)
    if manager == "pnpm" and folder.has("pnpm-workspace.yaml"):
        return "pnpm -r run test"
    if manager == "npm" and field(folder.json("package.json"), "workspaces"):
        return "npm run test --workspaces --if-present"
    return None


def script_called(words: list[str]) -> tuple[str, list[str]] | None:
    """The script that `npm test` or `yarn run unit -u` names, and its arguments."""
    if not words or words[0] not in _LOCKS or any(map(_ELSEWHERE.match, words)):
        return None
    rest = words[2:] if words[1:2] in (["run"], ["run-script"]) else words[1:]
    return (rest[0], [word for word in rest[1:] if word != "--"]) if rest else None


def _does_something(script: str) -> bool:
    """`npm init` writes a test script that only complains."""
    steps = (step.split() for step in re.split(r"&&|;", script))
    return any(words and words[0] not in ("echo", "exit", "true") for words in steps)


class _Scripts:
    def __init__(self, folder: Folder, manager: str, texts: dict[str, str]) -> None:
        self._folder, self._manager, self._texts = folder, manager, texts
        self._calls = 0

    def plain(self, name: str, arguments: str = "") -> str | None:
        """A command that does what the script does, less any watching and installing.

        It is empty if nothing else is left, and None if the script cannot be made to end.
        """
        self._calls += 1
        if self._calls > _MOST_CALLS:
            return None
        before = [f"{self._manager} run {shlex.quote(f'pre{name}')}"] * (
            f"pre{name}" in self._texts
        )
        script = f"{self._texts[name]} {arguments}"
        steps = before + [step.strip() for step in script.split("&&") if step.strip()]
        mended = [each for step in steps if (each := self._plain_step(step)) is not None]
        if len(mended) < len(steps):
            return None
        if mended == steps:
            return self._run(name, arguments)
        if mended[:-1] == steps[:-1] and mended[-1].startswith(f"{steps[-1]} -"):
            return self._run(name, arguments + mended[-1].removeprefix(steps[-1]))
        return " && ".join(self._outside_a_script(step) for step in mended if step)

    def _run(self, name: str, arguments: str) -> str:
        dashes = " --" if arguments and self._manager == "npm" else ""
        return f"{self._manager} run {shlex.quote(name)}{dashes} {arguments.strip()}".strip()

    def _plain_step(self, step: str) -> str | None:
        if (called := script_called(words_of(step))) and called[0] in self._texts:
            name, arguments = called[0], shlex.join(called[1])
            plain = self.plain(name, arguments)
            return step if plain == self._run(name, arguments) else plain
        if installs(step):
            # `tox` or `docker run` may be the tests themselves, which cannot be left out.
            return "" if re.search(r"\b(?:install|ci|i|audit)\b", step) else step
        step = _SHORT_WATCH_FLAG.sub(r"\1", _WATCH_FLAG.sub("", step))
        for start, told, flag in _WATCHING_BY_DEFAULT:
            runner = re.search(rf"(?<![^\s/]){start}(?!\S)", step)
            if runner and not re.search(rf" (?:{told})(?!\S)|\bCI=(?:true|1)", step):
                return None if re.search(r"[;|>]", step[runner.end() :]) else f"{step} {flag}"
        return None if watches(step) else step

    def _outside_a_script(self, step: str) -> str:
        """Only inside a script are the project's own programs on PATH."""
        start = _PROGRAM.match(step)
        assert start
        paths = (each.holds(f"node_modules/.bin/{start[2]}") for each in self._folder.upwards())
        if start[2] in _RUNNERS or any(paths):
            return f"{start[1]}{_EXEC[self._manager]} {step[start.end(1) :]}"
        return step
