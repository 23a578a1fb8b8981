"""What tools add to a file's text when they show it, and keeping that from being written back."""

import re
from pathlib import PurePath

from council_tui.core.agents.file_access import ToolError

DROPPED = "[This output was dropped to save room. Make the call again if you need it.]"


LINE_CUT = "[… line cut]"
NUMBERS_REMOVED = " The line numbers that read shows were left out."
_CUT = r"\[(?:…|\.\.\.) line cut\]"
_MARKER = re.compile(
    rf"(?:{_CUT}$|^{_CUT}|^\[Lines \d+-\d+ of \d+\..*\]$|^\[… \d+ bytes omitted …\]$"
    rf"|^\[(?:Long lines were cut|Not UTF-8|More match)\..*\]$|^{re.escape(DROPPED)}$)",
    re.MULTILINE,
)
# What a model writes in place of the lines that it does not care to repeat.
_ELISION = re.compile(
    r"^[ \t]*+(?:#|//|/\*|<!--|--|;)?[ \t]*+[\[(]?(?:\.\.\.|…)[ \t(]*+"
    r"(?:(?:the )?rest of|existing|remaining|previous|unchanged|other)\b.{0,60}$"
    r"|^[ \t]*+(?:#|//|/\*|<!--|--|;)[ \t(]*+(?:the )?rest of (?:the )?\w+ .{0,20}"
    r"(?:unchanged|the same).{0,10}$",
    re.MULTILINE | re.IGNORECASE,
)
_NUMBER = re.compile(r" *(\d{1,9})(?:\t|→|$)")
# Files whose lines may well begin with a number and a tab.
_TABLES = ("", ".tsv", ".tab", ".csv", ".txt", ".dat", ".data", ".out", ".log", ".conll", ".conllu")


def numbered(number: int, line: str) -> str:
    return f"{number}\t{line}"


def refuse_markers(new: str, replaced: str, whole: str, advice: str) -> None:
    """`new` is to take the place of `replaced`, in a file that holds `whole`."""
    for marker in _MARKER.finditer(new):
        start = new.rfind("\n", 0, marker.start()) + 1
        line = new[start:].partition("\n")[0]
        if line not in whole:
            raise ToolError(
                f"{marker[0]} is a tool's note about text that you were not shown, and is not in "
                f"the file. Nothing was changed. {advice}"
            )
    for elision in _ELISION.finditer(new) if len(new) < len(replaced) else ():
        if (line := elision[0].strip()) not in whole:
            raise ToolError(
                f"`{line}` would be written as it stands, and the lines that it stands for would "
                f"be lost. Nothing was changed. {advice}"
            )


def first_number(text: str) -> int | None:
    """Where its numbers start, if every line has the next one, as `read` shows them."""
    lines = text.removesuffix("\n").split("\n")
    if not (first := _NUMBER.match(lines[0])) or not re.search("[\t→]", text):
        return None
    found = enumerate(map(_NUMBER.match, lines), int(first[1]))
    return int(first[1]) if all(each and int(each[1]) == n for n, each in found) else None


def has_numbers(text: str) -> bool:
    """Whether most lines have one. A copy may begin after the first, or add a line with none."""
    lines = text.removesuffix("\n").split("\n")
    found = [each for line in lines if (each := _NUMBER.match(line))]
    return 2 * len(found) >= len(lines) and any(not each[0][-1].isdigit() for each in found)


def without_numbers(text: str) -> str:
    lines = ((line, _NUMBER.match(line)) for line in text.split("\n"))
    return "\n".join(line[found.end() :] if found else line for line, found in lines)


def content_without_numbers(content: str, old: str, name: str) -> str:
    """A whole file's content. A table that numbers its own rows stays as it is."""
    if first_number(content) is None:
        return content
    bare, known = without_numbers(content), set(old.split("\n")) - {""}
    if len(known & set(bare.split("\n"))) > len(known & set(content.split("\n"))):
        return bare
    if PurePath(name).suffix.lower() in _TABLES or has_numbers(old):
        return content
    raise ToolError(
        "Every line of content starts with a line number, as read shows them. Nothing was "
        "written. Send it without them."
    )
