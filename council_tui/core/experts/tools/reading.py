"""`read` and `ls`."""

import asyncio
import re
from itertools import islice
from pathlib import Path

from pydantic import Field

from council_tui.core.experts.tools.base import (
    MAX_RESULT_CHARACTERS,
    Arguments,
    Outcome,
    Site,
    Tool,
)
from council_tui.core.experts.tools.confinement import Confinement, ToolError
from council_tui.core.workspace.oversized import TOO_LARGE, oversized

MAX_FILE_BYTES = 16 * 1024 * 1024
BOM = "\ufeff"
_LINES = 2000
_LINE_CHARACTERS = 2000
_ENTRIES = 500


class _Read(Arguments):
    path: str
    offset: int = Field(default=1, ge=0, le=10**9, description="first line, from 1")
    limit: int = Field(default=_LINES, ge=1)


class _List(Arguments):
    path: str = "."


def load(files: Confinement, path: Path) -> str:
    """A text file, such that encoding it again with surrogateescape gives the same bytes."""
    if not path.is_file():
        kind = "a folder. Use ls" if path.is_dir() else "not a regular file"
        raise ToolError(f"{files.name(path)} is {kind}.")
    if path.stat().st_size > MAX_FILE_BYTES:
        if oversized(path.parent, [path.name]):
            raise ToolError(f"{files.name(path)} is {TOO_LARGE}, too large for file tools.")
        raise ToolError(f"{files.name(path)} is over 16 MiB. Use grep on it.")
    data = path.read_bytes()
    if b"\0" in data[:8000]:
        raise ToolError(f"{files.name(path)} is binary or UTF-16, not text that tools can handle.")
    return data.decode(errors="surrogateescape")


def _read(files: Confinement, args: _Read, path: Path | None = None) -> Outcome:
    text = load(files, path or files.existing(args.path)).removeprefix(BOM).replace("\r\n", "\n")
    if not text:
        return Outcome("(empty file)")
    # Redacted before any cut, which could leave part of a key that no longer matches.
    text = files.git.guard.redact(text).removesuffix("\n")
    first, count = max(args.offset, 1) - 1, text.count("\n") + 1
    if first >= count:
        raise ToolError(f"The file has only {count} lines.")
    shown, room = [], MAX_RESULT_CHARACTERS
    # Not split, since a list of short lines takes twenty times the file's size.
    for match in islice(re.finditer("(?m)^.*", text), first, first + min(args.limit, _LINES)):
        line = match[0]
        if len(line) > _LINE_CHARACTERS:
            line = f"{line[:_LINE_CHARACTERS]}[… line cut]"
        if (room := room - len(line) - 1) < 0:
            break
        shown.append(line)
    if (last := first + len(shown)) < count:
        shown.append(f"[Lines {first + 1}-{last} of {count}. Go on with offset {last + 1}.]")
    return Outcome("\n".join(shown))


def _list(files: Confinement, args: _List) -> Outcome:
    folder = files.existing(args.path)
    if not folder.is_dir():
        return Outcome(files.name(folder))
    entries = sorted(path for path in folder.iterdir() if path.name != ".git")
    names = [path.name + ("/" if path.is_dir() else "") for path in entries[:_ENTRIES]]
    names += [f"[{len(entries) - _ENTRIES} more]"] if len(entries) > _ENTRIES else []
    return Outcome("\n".join(names) or "(empty folder)")


async def _run_read(site: Site, args: _Read) -> Outcome:
    # Handing a small file to a thread costs several times as much as reading it.
    if path := site.files.small_file(args.path):
        return _read(site.files, args, path)
    return await asyncio.to_thread(_read, site.files, args)


async def _run_list(site: Site, args: _List) -> Outcome:
    return await asyncio.to_thread(_list, site.files, args)


READ = Tool("read", "Read a text file.", _Read, _run_read)
LS = Tool("ls", "List a folder.", _List, _run_list)
