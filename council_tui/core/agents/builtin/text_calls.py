"""Tool calls that arrive as text, as when a server does not parse its model's format."""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from typing import Any

from council_tui.core.domain.loose_json import expression, literal, parsed, value_at

_Call = tuple[str, dict[str, Any]]
_MOST_CALLS = 50
_NAME = r"(?:functions\.)?(?P<name>[A-Za-z_][A-Za-z0-9_-]{0,63})"
# A namespace, or DeepSeek's ｜DSML｜.
_SPACE = r"(?:\w{1,20}:|[|｜]\w{1,20}[|｜])?"
_SPECIAL = r"<[|｜][\w▁ ]{1,40}[|｜]>"
_TAG = rf"{_SPACE}(?:tool_?calls?|tool_use|function_?calls?)"
# Each ends where the call's arguments begin or, with no name, where its JSON does.
_HEADS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        # Qwen and Llama
        rf"<{_SPACE}function={_NAME}>",
        # Claude, MiniMax and DeepSeek
        rf"<{_SPACE}(?:invoke|function) name=[\"']{_NAME}[\"']>",
        # GLM
        rf"<tool_call>\s*{_NAME}\s*+(?=<arg_key>|</tool_call>|\{{)",
        # DeepSeek
        rf"<[|｜]tool[▁_]call[▁_]begin[|｜]>(?:function{_SPECIAL})?{_NAME}\s*+(?:{_SPECIAL}|```\w*)",
        # Kimi
        rf"<\|tool_call_begin\|>\s*{_NAME}:\d+\s*{_SPECIAL}",
        # Mistral
        rf"\[TOOL_CALLS\]\s*{_NAME}(?:\[CALL_ID\]\w+)?(?:\[ARGS\]|(?=\{{))",
        # gpt-oss
        r"(?:<\|start\|>assistant)?(?:<\|channel\|>\w+)? ?to=functions\.(?P<name>\w+)[^{\n]{0,80}",
        # Hermes, Granite, Llama, Phi and Mistral
        rf"(?:<{_TAG}>|<\|(?:tool_call|python_tag)\|>|\[TOOL_CALLS\]|\bfunctools(?=\[\{{))"
        r"\s*+(?:```\w*\s*)?(?=[\[{])",
    )
]
_WRAPPING = re.compile(
    rf"(?:\s|;|</?{_TAG}>|</{_SPACE}(?:function|invoke)>|{_SPECIAL}|```)*+", re.IGNORECASE
)
_OPENER = re.compile(rf"(?:(?:<{_TAG}>|{_SPECIAL})\s*)+\Z", re.IGNORECASE)
_PARAMETER = re.compile(
    rf"\s*+(?:<{_SPACE}parameter(?:=| name=[\"'])([\w-]+)[^>]*>|<arg_key>([\w-]+)</arg_key>\s*"
    rf"<arg_value>)(.*?)</{_SPACE}(?:parameter|arg_value)>",
    re.DOTALL,
)
_CLOSER = re.compile(rf"\s*</{_SPACE}(?:function|invoke|tool_call)>")
_BEGUN = re.compile(
    rf"^[ \t]*(?:<{_TAG}>|<[|｜]tool[▁_]call|\[TOOL_CALLS\])", re.IGNORECASE | re.MULTILINE
)
_NAME_KEYS = ("name", "tool", "tool_name", "function", "action")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input", "tool_input", "action_input")


@dataclass(frozen=True)
class TextCalls:
    # The words before the first call.
    prose: str
    # Empty if they cannot be read, or may only be quoted. The message is then sent back.
    calls: list[_Call]


def calls_in_text(text: str, tools: Collection[str]) -> TextCalls | None:
    """None if the text attempts no call.

    Calls are given only where they end the message: in a model's own markup outside a code fence,
    or with no other words at all.
    """
    fence = re.fullmatch(r"```\w*+(.*)```", text, re.DOTALL)
    whole = fence[1].strip() if fence else text
    if calls := _plain_calls(whole, tools):
        return TextCalls("", calls)
    if isinstance(data := parsed(whole), dict) and "status" in data:
        return None
    # The same length, so that places in one are places in the other.
    visible = re.sub(r"(?<!`)`[^`\n]+`(?!`)", lambda code: " " * len(code[0]), whole)
    if heads := [found for head in _HEADS if (found := head.search(visible))]:
        start = min(found.start() for found in heads)
        prose = whole[:start]
        if opener := _OPENER.search(prose, max(0, len(prose) - 200)):
            prose = prose[: opener.start()]
        is_quoted = prose.count("```") % 2
        return TextCalls(prose.strip(), [] if is_quoted else _marked_calls(whole, start))
    if attempt := _BEGUN.search(visible) or _attempt(tools).search(visible):
        return TextCalls(re.sub(r"```\w*\s*\Z", "", whole[: attempt.start()]).strip(), [])
    return None


def _attempt(tools: Collection[str]) -> re.Pattern[str]:
    """A call to a real tool, in a form that is too loose to act on."""
    name = f"(?:functions\\.)?(?:{'|'.join(map(re.escape, tools))})"
    named = rf"[\"'](?:{'|'.join(_NAME_KEYS)})[\"']\s*:\s*[\"']{name}[\"']"
    given = rf"[\"'](?:{'|'.join(_ARGUMENT_KEYS)}|path|command|pattern)[\"']\s*:"
    return re.compile(
        rf"\{{\s*{named}\s*,\s*{given}"
        rf"|^[ \t]*(?:\[?{name}\((?:\w+ ?= ?[\"'\[]|\{{\s*\")|{name}:?\s*\{{\s*\""
        rf"|<{name}>\s*[<{{]|<{name} \w+=\"|Action: *{name}\s+Action Input:)",
        re.MULTILINE,
    )


def _marked_calls(text: str, place: int) -> list[_Call]:
    """All of them, if nothing but their markup follows."""
    calls: list[_Call] = []
    while place < len(text):
        wrapping = _WRAPPING.match(text, place)
        limit = wrapping.end() if wrapping else place
        heads = (head.search(text, place, limit + 400) for head in _HEADS)
        near = [found for found in heads if found and found.start() <= limit]
        if not near:
            return calls if limit == len(text) else []
        head = min(near, key=lambda found: found.start())
        found, place = _call_after(head, text)
        if not found or len(calls := calls + found) > _MOST_CALLS:
            return []
    return calls


def _call_after(head: re.Match[str], text: str) -> tuple[list[_Call], int]:
    name, place = head.groupdict().get("name"), head.end()
    opening = re.compile(r"\s*+(?:```\w*\s*)?(?=[\[{])").match(text, place)
    if opening and (found := value_at(text, opening.end())):
        value, end = found
        if name is None:
            return _described(value), end
        return [(name, value)] if isinstance(value, dict) else [], end
    arguments = {}
    while parameter := _PARAMETER.match(text, place):
        value = parameter[3]
        # Qwen puts a value on lines of its own. In the other formats, every character counts.
        if "parameter=" in parameter[0][: parameter.start(3) - place]:
            value = value.removeprefix("\n").removesuffix("\n")
        arguments[parameter[1] or parameter[2]], place = value, parameter.end()
    return [(name, arguments)] if name and _CLOSER.match(text, place) else [], place


def _plain_calls(text: str, tools: Collection[str]) -> list[_Call]:
    """A text that is nothing but calls to real tools, as JSON or as Python."""
    calls, place = list[_Call](), 0
    while text.startswith(("{", "["), place) and (found := value_at(text, place)):
        if not (described := _described(found[0])) or len(calls) > _MOST_CALLS:
            return []
        calls, place = calls + described, len(text) - len(text[found[1] :].lstrip())
    if place < len(text):
        is_python = re.match(r"\[?\w+\(", text)
        calls = _python_calls(text) if is_python else _described(parsed(text))
    return calls if all(name in tools for name, _ in calls) else []


def _described(value: object) -> list[_Call]:
    """The calls in an object such as {"name": ..., "arguments": ...}, or in a list of those."""
    if isinstance(value, list):
        each = [_described(item) for item in islice(value, _MOST_CALLS + 1)]
        is_whole = all(each) and len(each) <= _MOST_CALLS
        return [call for calls in each for call in calls] if is_whole else []
    if not isinstance(value, dict):
        return []
    for key in ("tool_calls", "tool_call", "function_call", "function"):
        if isinstance(value.get(key), dict | list):
            return _described(value[key])
    name_key = next((key for key in _NAME_KEYS if isinstance(value.get(key), str)), None)
    if name_key is None:
        return []
    arguments: Any = {k: v for k, v in value.items() if k not in (name_key, "id", "type")}
    if len(arguments) == 1 and (key := next(iter(arguments))) in _ARGUMENT_KEYS:
        arguments = parsed(given) if isinstance(given := arguments[key], str) else given
    name = value[name_key].removeprefix("functions.")
    is_call = isinstance(arguments, dict) and re.fullmatch(r"[\w-]{1,64}", name, re.ASCII)
    return [(name, arguments)] if is_call else []


def _python_calls(text: str) -> list[_Call]:
    node, calls = expression(text), list[_Call]()
    for each in node.elts if isinstance(node, ast.List) else [node]:
        if not (isinstance(each, ast.Call) and isinstance(each.func, ast.Name)) or each.args:
            return []
        arguments = {word.arg or "": literal(word.value) for word in each.keywords}
        if "" in arguments or None in arguments.values():
            return []
        calls.append((each.func.id, arguments))
    return calls
