"""`grep`, which git carries out. It skips what git ignores."""

import asyncio
import os
import re
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

from pydantic import Field

from council_tui.core.agents.agent import ToolOutcome
from council_tui.core.agents.builtin.tools.base import Arguments, Tool, ToolContext
from council_tui.core.agents.builtin.tools.find import MATCHES, MORE, alternatives
from council_tui.core.agents.builtin.tools.line_numbers import LINE_CUT
from council_tui.core.agents.builtin.tools.read import MAX_FILE_BYTES
from council_tui.core.agents.builtin.tools.text_files import BOM, HEAD_BYTES, decode, wide_encoding
from council_tui.core.agents.file_access import FileAccess, ToolError
from council_tui.core.domain.key_redaction import REDACTED, SECRET_NAMES
from council_tui.core.domain.text import clip, encodable, listing
from council_tui.core.store.environment import temporary_directory
from council_tui.core.store.scratch import Scratch
from council_tui.core.store.shield import to_completion
from council_tui.core.workspace.exact_paths import read_exactly
from council_tui.core.workspace.git.oversized_files import TOO_LARGE, oversized

SECONDS = 60
MAX_CONTEXT = 20
_LINE_CHARACTERS = 300
# A name, a line number or a count, and for a match its column.
_ROW = re.compile(r"([^\0]+)\0(\d+)(?:\0(?:(\d+)\0)?(.*))?")
_GAP = re.compile(r"\n\[… \d+ bytes omitted[^\n]*\n[^\n]*")


class _Grep(Arguments):
    pattern: str = Field(min_length=1, max_length=2000)
    path: str = "."
    glob: str = Field(default="", max_length=500)
    context: int = Field(default=0, ge=0, le=MAX_CONTEXT, description="lines around each match")
    ignore_case: bool = False
    files_only: bool = False


@dataclass(frozen=True)
class _Line:
    name: str
    number: int
    # In bytes, from 1. None for a line of context.
    column: int | None
    text: str


@dataclass(frozen=True)
class _Search:
    # Git runs in the folder itself, which may be a submodule.
    folder: Path
    source: str
    scopes: list[str]
    variables: Mapping[str, str]
    # The files that it may cover, and those of them that are too large.
    names: list[str]
    large: list[str]


async def _grep(context: ToolContext, args: _Grep) -> ToolOutcome:
    files = context.files
    search = await asyncio.to_thread(_plan, files, args)
    lines, is_cut = await _run(context, args, search)
    if context.shell:
        lines = await asyncio.to_thread(_confirmed, search.folder, lines)
    # Git knows only UTF-8, so any other text is searched in a converted copy.
    with Scratch(temporary_directory(files.git.environ)) as scratch:
        if copied := await to_completion(_convert, files, search, scratch):
            alone = {"GIT_CEILING_DIRECTORIES": str(scratch.parent)}
            copies = replace(search, folder=scratch, source="--no-index", variables=alone)
            more, is_also_cut = await _run(context, args, copies)
            lines = [line for line in lines if line.name not in copied] + more
            lines, is_cut = sorted(lines, key=lambda line: line.name), is_cut or is_also_cut
    prefix = "" if search.folder == files.cwd else f"{files.name(search.folder)}/"
    rows = _rows(lines, prefix, args, is_cut) or ["No matches."]
    if search.large:
        unread = listing([prefix + name for name in search.large])
        rows.append(f"[Not searched, being {TOO_LARGE}: {unread}]")
    return ToolOutcome("\n".join(rows))


def _plan(files: FileAccess, args: _Grep) -> _Search:
    target, globs = files.readable(args.path), alternatives(args.glob or "*")
    if any(".." in glob.split("/") for glob in globs):
        raise ToolError("glob only matches names under path. Give the folder as path.")
    folder = target if target.is_dir() else target.parent
    variables = files.git_in(folder).variables
    if target != folder:
        # Git reads each file whole before it searches it.
        if oversized(folder, [target.name]):
            raise ToolError(f"{files.name(target)} is {TOO_LARGE}, which is too large to search.")
        scopes = [f":(literal){target.name}"]
        return _Search(folder, "--no-index", scopes, variables, [target.name], [])
    endings = [each.rpartition("/")[2] or "*" for each in globs]
    listed = files.listed(folder)
    names = [n for n in listed if any(fnmatchcase(n.rpartition("/")[2], e) for e in endings)]
    large = oversized(folder, names)
    source, scopes = "--untracked", [f":(glob)**/{glob}" for glob in globs]
    if not files.git_knows(folder):
        source = "--no-index"
        scopes += [f":(exclude,glob,icase)**/{name}" for name in SECRET_NAMES]
    own = (path.relative_to(folder) for path in files.hidden if folder in path.parents)
    scopes += [f":(exclude,literal){path.as_posix()}" for path in own]
    scopes += [f":(exclude,literal){name}" for name in (*large, *files.closed_among(folder, names))]
    return _Search(folder, source, scopes, variables, names, large)


async def _run(context: ToolContext, args: _Grep, search: _Search) -> tuple[list[_Line], bool]:
    """What git finds, and whether its output was cut."""
    launcher = context.repository.launcher
    variables = {**launcher.environment(), **search.variables}
    options = [search.source, "-I", "-z", "--no-color", "--no-full-name"]
    options += ["--count"] if args.files_only else ["-n", "--column", f"-C{args.context}"]
    options += ["--ignore-case"] * args.ignore_case
    settings = ("-c", "core.quotePath=false", "-c", "submodule.recurse=false")
    # Models write Perl-style patterns, but not every git is built to read them.
    for syntax in ("--perl-regexp", "--extended-regexp"):
        command = ("git", *settings, "grep", syntax, *options, "-e", args.pattern, "--")
        ended = await launcher.run(
            (*command, *search.scopes), search.folder, SECONDS, environment=variables
        )
        if ended.exit_code in (0, 1) or "USE_LIBPCRE" not in ended.output:
            break
    if ended.exit_code not in (0, 1):
        raise ToolError(f"The search {ended.stopped or 'failed'}. {clip(ended.output, 500)}")
    # Where long output was cut, the line after the gap has lost its file's name.
    output, gaps = _GAP.subn("", ended.output)
    rows = filter(None, map(_ROW.fullmatch, output.split("\n")))
    lines = [_Line(r[1], int(r[2]), int(r[3]) if r[3] else None, r[4] or "") for r in rows]
    return lines, bool(gaps)


def _confirmed(folder: Path, lines: list[_Line]) -> list[_Line]:
    """A command in the background could have swapped a folder for a link while git searched."""

    @lru_cache(maxsize=1)
    def content(name: str) -> bytes | None:
        with suppress(OSError):
            return read_exactly(folder / name)
        return None

    def is_there(line: _Line) -> bool:
        # Git's output has had keys and other bytes than UTF-8 replaced.
        pieces = re.split(f"{re.escape(REDACTED)}|\ufffd", line.text)
        data = content(line.name)
        return data is not None and all(piece.encode() in data for piece in pieces)

    return list(filter(is_there, lines))


def _convert(files: FileAccess, search: _Search, scratch: Path) -> set[str]:
    """Copies, as UTF-8, the files in which git would miss a match or show one wrongly."""
    copied = set()
    for name in search.names:
        with suppress(OSError, ToolError):
            found = os.lstat(given := f"{search.folder}/{name}")
            if not stat.S_ISREG(found.st_mode) or found.st_size > MAX_FILE_BYTES:
                continue
            if not _is_other_text(given, (found.st_ctime_ns, found.st_size)):
                continue
            if files.is_open(Path(given)) and (file := decode(read_exactly(Path(given)))):
                (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                (scratch / name).write_bytes(encodable(file.text.removeprefix(BOM)).encode())
                copied.add(name)
    return copied


@lru_cache(maxsize=100_000)
def _is_other_text(path: str, version: tuple[int, int]) -> bool:
    """Neither binary nor UTF-8. Remembered, or each search would read every file twice."""
    with Path(path).open("rb", buffering=0) as file:
        head = file.read(HEAD_BYTES)
        if b"\0" in head or wide_encoding(head):
            return wide_encoding(head) is not None
        try:
            (head + file.readall()).decode()
        except UnicodeDecodeError:
            return True
    return False


def _rows(lines: Iterable[_Line], prefix: str, args: _Grep, is_cut: bool) -> list[str]:
    rows, count, last = list[str](), 0, None
    for line in lines:
        if (count := count + (args.files_only or line.column is not None)) > MATCHES:
            return [*rows, MORE]
        if (
            args.context
            and not args.files_only
            and last not in (None, (line.name, line.number - 1))
        ):
            rows.append("--")
        sign, last = "-" if line.column is None else ":", (line.name, line.number)
        rest = "" if args.files_only else f"{sign}{line.number}{sign}{_excerpt(line)}"
        rows.append(prefix + line.name + rest)
    return rows + [MORE] * is_cut


def _excerpt(line: _Line) -> str:
    """Of a long line, the part around the match."""
    text = line.text.removesuffix("\r")
    if len(text) <= _LINE_CHARACTERS:
        return text
    before = len(text.encode()[: line.column or 0].decode(errors="ignore"))
    start = max(0, min(before - _LINE_CHARACTERS // 3, len(text) - _LINE_CHARACTERS))
    end = start + _LINE_CHARACTERS
    return LINE_CUT * (start > 0) + text[start:end] + LINE_CUT * (end < len(text))


GREP = Tool("grep", "Search file contents for a regular expression.", _Grep, _grep)
