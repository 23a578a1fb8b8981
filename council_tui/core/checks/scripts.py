"""Which files a shell command runs, as opposed to those that it only reads or is handed."""

import fnmatch
import glob
import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import pairwise

_TOKEN = re.compile(
    r"""\#[^\n]* | \\\n
    | (?P<output>\d*>[>&|]?)
    | (?P<operator>[;&|()`\n])
    | (?P<word>(?:[^\s;&|()`<>'"\\] | \\[^\n] | '[^']*' | "(?:[^"\\]|\\.)*")+)""",
    re.VERBOSE | re.DOTALL,
)
_SHELL = re.compile(r"(ba|da|k|z|fi)?sh")
_PYTHON = re.compile(r"(python|pypy)[\d.]*|py")
_OTHER_INTERPRETERS = {
    *("node", "tsx", "ts-node", "deno", "bun", "ruby", "perl", "php", "lua", "pwsh", "Rscript"),
    *("elixir", "julia", "source", "."),
}
# The rest of their words are a command.
_WRAPPERS = {
    *("if", "then", "elif", "else", "while", "until", "do", "!", "{", "exec", "command", "time"),
    *("env", "timeout", "nice", "nohup", "stdbuf", "xargs", "xvfb-run", "coverage", "cross-env"),
    *("uv", "poetry", "pipenv", "pdm", "hatch", "conda", "bundle", "npx", "pnpm", "yarn", "run"),
}
# What stands before a command and is none: an assignment, or a wrapper's number or duration.
_PREFIX = re.compile(r"\w+=.*|\d[\d.]*[smhd]?", re.DOTALL)
# An interpreter's options that name a file to load first, and those that take the script's place.
_PRELOADS, _INLINE = {"-r", "--require", "--import", "--loader"}, {"-c", "--eval"}
_MAKEFILES = ("Makefile", "makefile", "GNUmakefile")
# In any folder, since one such file often calls another.
_RECIPE_FILES = {
    "make": _MAKEFILES,
    "gmake": _MAKEFILES,
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "rake": ("Rakefile",),
}
_ANY_FOLDER = "*"


def scripts_among(
    paths: Collection[str], command: str, subfolder: str, is_tracked: Callable[[str], bool]
) -> set[str]:
    """Those of `paths` that `command` runs in `subfolder`. Paths are from the repository's top."""
    start = posixpath.normpath(f"/{subfolder}")
    patterns = set(_Finder(is_tracked).in_line(command, start))
    return {path for path in paths if any(fnmatch.fnmatchcase(f"/{path}", p) for p in patterns)}


class _Finder:
    """It gives glob patterns. A folder starts with `/` for the top, or `*` if that is unknown."""

    def __init__(self, is_tracked: Callable[[str], bool]) -> None:
        self._is_tracked = is_tracked

    def in_line(self, line: str, folder: str) -> Iterator[str]:
        outer_folders: list[str] = []
        for words, operator in _simple_commands(line):
            for at, word in enumerate(words):
                if word in ("cd", "pushd") and _WRAPPERS.issuperset(words[:at]):
                    target = next((w for w in words[at + 1 :] if not w.startswith("-")), "$HOME")
                    folder = _joined(folder, target)
            yield from self._in_command(words, folder)
            if operator == "(":
                outer_folders.append(folder)
            elif operator == ")" and outer_folders:
                folder = outer_folders.pop()

    def _in_command(self, words: Sequence[str], folder: str) -> Iterator[str]:
        for at, word in enumerate(words):
            program, arguments = posixpath.basename(word), words[at + 1 :]
            if word.startswith("-") or _PREFIX.fullmatch(word):
                continue
            yield from _patterns(folder, word)
            if program in _RECIPE_FILES:
                yield from _recipe_files(program, arguments, folder)
            elif _is_interpreter(program):
                yield from self._given_to(program, arguments, folder)
            elif program in _WRAPPERS or self._is_an_options_value(words, at, folder):
                continue
            return

    def _given_to(self, interpreter: str, words: Sequence[str], folder: str) -> Iterator[str]:
        for at, word in enumerate(words):
            option = words[at - 1] if at else ""
            if word.startswith("-") or word == "run":
                continue
            if _SHELL.fullmatch(interpreter) and re.fullmatch(r"-[a-z]*c[a-z]*", option):
                yield from self.in_line(word, folder)
            elif option == "-m" and not _SHELL.fullmatch(interpreter):
                for ending in (".py", "/__main__.py"):
                    yield from _patterns(folder, word.replace(".", "/") + ending)
                yield from self._in_command(words[at:], folder)
            elif option not in _INLINE:
                yield from _patterns(folder, word)
                if option in _PRELOADS or self._is_an_options_value(words, at, folder):
                    continue
            return

    def _is_an_options_value(self, words: Sequence[str], at: int, folder: str) -> bool:
        """As in `-o pipefail`, and not in `-e ci.sh`."""
        if at == 0 or not words[at - 1].startswith("-") or words[at - 1] == "--":
            return False
        return not self._is_tracked(_joined(folder, words[at]).lstrip("/"))


def _simple_commands(line: str) -> Iterator[tuple[list[str], str]]:
    """The unquoted words of each, less its output files, and the operator that ends it."""
    words, is_output = list[str](), False
    for token in _TOKEN.finditer(line):
        if token["operator"]:
            yield words, token["operator"]
            words = []
        elif token["word"] and not is_output:
            words += shlex.split(token["word"])
        is_output = bool(token["output"])
    yield words, ""


def _is_interpreter(program: str) -> bool:
    """A variable is taken for one, as in `$PYTHON run.py`."""
    is_known = _SHELL.fullmatch(program) or _PYTHON.fullmatch(program)
    return bool(is_known) or program in _OTHER_INTERPRETERS or program.startswith("$")


def _recipe_files(program: str, words: Sequence[str], folder: str) -> Iterator[str]:
    yield from (f"{_ANY_FOLDER}/{name}" for name in _RECIPE_FILES[program])
    values = dict(pairwise(part for word in words for part in word.split("=", 1)))
    for option in ("-f", "--file", "--makefile", "--justfile", "--taskfile"):
        if option in values:
            yield from _patterns(_joined(folder, values.get("-C", ".")), values[option])


def _joined(folder: str, path: str) -> str:
    """What comes up to a variable is unknown, and so is the start of an absolute path."""
    if unknown := re.match(r".*\$[^/]*|~[^/]*|(?=/)", path, re.DOTALL):
        folder, path = _ANY_FOLDER, path[unknown.end() :]
    is_known = folder.startswith("/")
    joined = posixpath.normpath("/" + f"{folder if is_known else folder[1:]}/{path}".lstrip("/"))
    return joined if is_known else _ANY_FOLDER + joined.rstrip("/")


def _patterns(folder: str, word: str) -> Iterator[str]:
    """For the word as a name, and as a glob, since its quotes are gone."""
    if (path := _joined(folder, word)) != _ANY_FOLDER:
        yield path[0] + glob.escape(path[1:])
        yield path
