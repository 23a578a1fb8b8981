"""JSON with comments and trailing commas: reading it, and changing it with its comments kept."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import rapidjson

Pairs = list[tuple[str, Any]]

_MODE = rapidjson.PM_COMMENTS | rapidjson.PM_TRAILING_COMMAS
_FAULT = re.compile(r"Parse error at offset (\d+): (.*?)\.?$")
_LONE_CR = re.compile(r"\r(?!\n)")
# Only for text that has been parsed, so it need not tell good from bad.
_TOKEN = re.compile(
    r'"(?:[^"\\]++|\\.)*+"|//[^\r\n]*+|/\*.*?\*/|[][{}:,]|[^][{}:,"/\s]++', re.DOTALL
)
_INDENT = "  "


class _Decoder(rapidjson.Decoder):
    end_object: Callable[[Pairs], dict[str, Any]]

    def start_object(self) -> Pairs:
        return []


def loads(text: str, make_object: Callable[[Pairs], dict[str, Any]] = dict) -> Any:
    """Text that holds nothing but comments is an empty object. Raises as `json.loads` does."""
    decoder, text = _Decoder(parse_mode=_MODE), _LONE_CR.sub("\n", text)
    decoder.end_object = make_object
    try:
        return decoder(text)
    except rapidjson.JSONDecodeError as error:
        fault = _FAULT.match(str(error))
        offset, cause = (int(fault[1]), fault[2]) if fault else (0, str(error))
    if cause == "The document is empty" and offset == len(text.encode()):
        return {}
    if "surrogate" in cause:
        # That is how a file name that is not UTF-8 is stored, and rapidjson refuses it.
        return json.loads(text, object_pairs_hook=make_object)
    cause = "A comment is not closed, or a / is astray" if "Unspecific" in cause else cause
    raise json.JSONDecodeError(cause, text, len(text.encode()[:offset].decode(errors="ignore")))


def rewritten(text: str, data: dict[str, Any]) -> str:
    """`data` as JSON. If `text`, its earlier version, has comments, only what differs changes."""
    if not any(each[0].startswith(("/", '"$comment"')) for each in _TOKEN.finditer(text)):
        return _dumped(data) + "\n"
    editor = _Editor(text)
    tokens = (each for each in _TOKEN.finditer(text) if not each[0].startswith("/"))
    if (first := next(tokens, None)) is None:
        return text.rstrip() + editor.newline + editor.fresh(data, "") + editor.newline
    root = _value(first, tokens)
    return text[: root.start] + editor.changed(root, data, "") + text[root.end :]


@dataclass
class _Value:
    start: int
    end: int
    # Each one's key or index, where it begins with its key, and its value.
    children: list[tuple[str | int, int, "_Value"]] = field(default_factory=list)


def _value(first: re.Match[str], tokens: Iterator[re.Match[str]]) -> _Value:
    found = _Value(*first.span())
    if first[0] not in ("{", "["):
        return found
    while (token := next(tokens))[0] not in ("}", "]"):
        if token[0] == ",":
            continue
        name, start = len(found.children), token.start()
        if first[0] == "{":
            name, _, token = json.loads(token[0]), next(tokens), next(tokens)
        found.children.append((name, start, _value(token, tokens)))
    found.end = token.end()
    return found


class _Editor:
    def __init__(self, text: str) -> None:
        self._text, self.newline = text, "\r\n" if "\r\n" in text else "\n"

    def fresh(self, value: object, margin: str) -> str:
        return _dumped(value).replace("\n", self.newline + margin)

    def changed(self, was: _Value, value: Any, margin: str) -> str:
        typed = self._text[was.start : was.end]
        old = loads(typed)
        if _dumped(old) == _dumped(value):
            return typed
        if isinstance(value, dict | list) and type(old) is type(value):
            return self._refilled(was, old, value, margin)
        return self._comments(was.start, was.end, margin) + self.fresh(value, margin)

    def _refilled(self, was: _Value, old: Any, value: Any, margin: str) -> str:
        text, inner = self._text, margin + _INDENT
        wanted = dict(value.items() if isinstance(value, dict) else enumerate(value))
        had = {name for name, _, _ in was.children}
        added = [name for name in wanted if name not in had]
        left = len(added) + sum(name in wanted for name, _, _ in was.children)
        result, at = text[was.start], was.start + 1
        for name, start, child in was.children:
            gap = _TOKEN.sub(_unless_comma, text[at:start])
            inner = gap.rpartition("\n")[2] if re.search(r"\n[ \t]*\Z", gap) else inner
            if name not in wanted:
                comments = self._comments(start, child.end, inner)
                result += gap + comments
            elif _dumped(old[name]) == _dumped(wanted[name]):
                # Not by its own text, since `$comment` may be given several times.
                result += gap + text[start : child.end]
            else:
                result += gap + text[start : child.start] + self.changed(child, wanted[name], inner)
            left -= name in wanted
            result += "," if name in wanted and left else ""
            at = child.end
        result += _TOKEN.sub(_unless_comma, text[at : was.end - 1])
        if added:
            keys = {name: f"{_dumped(name)}: " if isinstance(name, str) else "" for name in added}
            lines = (self.newline + inner + keys[n] + self.fresh(wanted[n], inner) for n in added)
            result = result.rstrip() + ",".join(lines) + self.newline + margin
        return result + text[was.end - 1]

    def _comments(self, start: int, end: int, margin: str) -> str:
        """Those inside something that is taken out."""
        tokens = _TOKEN.findall(self._text, start, end)
        return "".join(each + self.newline + margin for each in tokens if each.startswith("/"))


def _unless_comma(token: re.Match[str]) -> str:
    return "" if token[0] == "," else token[0]


def _dumped(value: object) -> str:
    return json.dumps(value, indent=_INDENT, ensure_ascii=False)
