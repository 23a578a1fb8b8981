"""`edit` and `write`. Bytes that a call does not name stay exactly as they were."""

import os
import re
import secrets
import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from council_tui.core.domain.keys import REDACTED
from council_tui.core.domain.text import encodable
from council_tui.core.experts.tools.base import Arguments, Outcome, Site, Tool
from council_tui.core.experts.tools.confinement import Confinement, ToolError
from council_tui.core.experts.tools.reading import BOM, MAX_FILE_BYTES, load
from council_tui.core.store.blocking import to_completion
from council_tui.core.workspace.byproducts import DRAFT_PREFIX


class _Edit(Arguments):
    path: str
    old_text: str = Field(min_length=1)
    new_text: str


class _Write(Arguments):
    path: str
    content: str = Field(max_length=MAX_FILE_BYTES)


def _edit(files: Confinement, args: _Edit) -> Outcome:
    path = files.existing(args.path)
    name, text = files.name(path), load(files, path)
    old, new = (each.replace("\r\n", "\n") for each in (args.old_text, args.new_text))
    if old == new:
        raise ToolError("old_text and new_text are the same, so nothing would change.")
    start, end = _locate(text, old, name)
    line_start = text.rfind("\n", 0, start) + 1
    line_end = text.find("\n", end - 1) + 1 or len(text)
    ending = _line_ending(text[line_start:line_end]) or _line_ending(text) or "\n"
    replacement = _keeping_endings(text[start:end], encodable(new), ending)
    _save(path, text[:start] + replacement + text[end:])
    edited = text[line_start:start] + replacement + text[end:line_end]
    return _outcome(f"Edited {name}{_unsaved(files, path)}", text[line_start:line_end], edited)


def _write(files: Confinement, args: _Write) -> Outcome:
    path, old, content = files.resolve(args.path), "", encodable(args.content)
    if path.exists() and not path.is_file():
        raise ToolError(f"{files.name(path)} is a folder or a device. Name a file.")
    with suppress(ToolError):
        old = load(files, path)
    if REDACTED in content and files.git.guard.redact(old) != old:
        raise ToolError("This would replace a key in the file with its placeholder. Use edit.")
    if "\ufffd" in content and encodable(old) != old:
        raise ToolError("This would destroy the parts of the file that are not UTF-8. Use edit.")
    if _line_ending(old) == "\r\n":
        content = content.replace("\r\n", "\n").replace("\n", "\r\n")
    if old.startswith(BOM):
        content = BOM + content.removeprefix(BOM)
    path.parent.mkdir(parents=True, exist_ok=True)
    _save(path, content)
    return _outcome(f"Wrote {files.name(path)}{_unsaved(files, path)}", old, content)


def _unsaved(files: Confinement, path: Path) -> str:
    return ", but git ignores it, so it will not be kept" if files.is_ignored(path) else ""


def _locate(text: str, old: str, name: str) -> tuple[int, int]:
    """Where `old` is, whichever line ends the file has."""
    plain = text.replace("\r\n", "\n")
    start = plain.find(old)
    # `read` shows these in place of bytes that are not UTF-8, and of keys.
    if start < 0 and (masked := [mask for mask in ("\ufffd", REDACTED) if mask in old]):
        raise ToolError(f"{masked[0]} hides what is really in {name}. Choose old_text without it.")
    if start < 0:
        raise ToolError(f"old_text is not in {name}. Read the file and copy the text exactly.")
    if plain.find(old, start + 1) >= 0:
        raise ToolError(
            f"old_text is in {name} more than once. Include more of the lines around it."
        )
    start = _past(text, 0, start)
    return start, _past(text, start, len(old))


def _past(text: str, start: int, count: int) -> int:
    """The place `count` characters after `start`, where a CRLF counts as one."""
    while count:
        end = start + count
        count = text.count("\r\n", start, end)
        start = end + (text[end - 1 : end + 1] == "\r\n")
    return start


def _keeping_endings(old: str, new: str, ending: str) -> str:
    """`new` in the file's line ends. In a mixed file, a line that stays keeps its own."""
    ended = old.split("\n")[:-1]
    known = {line.removesuffix("\r"): "\r\n" if line.endswith("\r") else "\n" for line in ended}
    *lines, last = new.split("\n")
    return "".join(line + known.get(line, ending) for line in lines) + last


def _line_ending(text: str) -> str | None:
    crlf, every = text.count("\r\n"), text.count("\n")
    return None if not every else "\r\n" if crlf * 2 > every else "\n"


def _save(path: Path, text: str) -> None:
    """Whole or not at all, so that a crash or a full disk cannot cost the file's earlier edits."""
    draft = path.with_name(DRAFT_PREFIX + secrets.token_hex(4))
    if path.exists() and not os.access(path, os.W_OK):
        raise ToolError(f"{path.name} is read-only.")
    try:
        draft.write_bytes(text.encode(errors="surrogateescape"))
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _outcome(done: str, old: str, new: str) -> Outcome:
    lines = re.compile(r"[^\n]+\n?|\n")
    before, after = (Counter(line[0] for line in lines.finditer(each)) for each in (old, new))
    added, removed = (after - before).total(), (before - after).total()
    return Outcome(f"{done}.", added=added, removed=removed)


async def _run_edit(site: Site, args: _Edit) -> Outcome:
    return await to_completion(_edit, site.files, args)


async def _run_write(site: Site, args: _Write) -> Outcome:
    return await to_completion(_write, site.files, args)


EDIT = Tool("edit", "Replace old_text, which must occur once, with new_text.", _Edit, _run_edit)
WRITE = Tool("write", "Create a file, or replace all of one.", _Write, _run_write)
