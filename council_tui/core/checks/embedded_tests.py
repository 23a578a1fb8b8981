"""Tests inside source files: Rust's test items and doc comments, and Python's doctests."""

import ast
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

_RUST_TOKEN = re.compile(
    r"""(?P<doc>(?://[/!][^\n]*\n[ \t]*)+) | //[^\n]* | (?P<comment>/\*)
    | [bc]?r(?P<hashes>\#*)".*?(?:"(?P=hashes)|\Z) | "(?:[^"\\]|\\.)*+"?
    | '(?:[^'\\\n]|\\[^\n][^'\n]{0,8})' | (?P<code>\w+|\S)""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")
# Such as `#[test]`, `#[tokio::test]`, `#[rstest]` and `#[cfg(all(test, unix))]`, less the spaces.
_TEST_ATTRIBUTE = re.compile(r"#\[(?:(?:\w+::)*(?:\w*test|test_case)[](]|cfg\((?:all\()?test[,)])")
_NAMED_ITEMS = {"fn", "mod", "struct", "enum", "trait", "type", "const", "static"}
_MOST_NESTING = 20


class _Part(NamedTuple):
    start: int
    end: int
    # The block that a test item is in. A doc comment has none, since it never moves alone.
    block: str | None = None


class _Layout(NamedTuple):
    parts: dict[str, _Part]
    # Where each block ends.
    ends: dict[str, int]


class _Token(NamedTuple):
    text: str
    start: int
    end: int


def can_hold_tests(path: str) -> bool:
    return path.endswith((".rs", ".py"))


def with_embedded_tests(path: str, code: str, tests: str) -> str:
    """One version of a file, with the tests of another in place of its own."""
    is_rust = path.endswith(".rs")
    example = "```" if is_rust else ">>>"
    if not is_rust and example not in code + tests:
        return code
    ours, theirs = (_rust_layout(text) if is_rust else _docstrings(text) for text in (code, tests))
    edits: list[tuple[int, int, str]] = []
    for key, (start, end, block) in ours.parts.items():
        other = theirs.parts.get(key)
        text = tests[other.start : other.end] if other else ""
        if block is not None or (other and example in text + code[start:end]):
            edits.append((start, end, text))
    for key, (start, end, block) in theirs.parts.items():
        if block is not None and key not in ours.parts and block in ours.ends:
            edits.append((ours.ends[block], ours.ends[block], f"\n{tests[start:end]}\n"))
    pieces, position = list[str](), 0
    for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
        pieces += code[position:start], text
        position = end
    return "".join([*pieces, code[position:]])


def tests_in(path: str, text: str) -> str:
    """Rust's test items, and nothing else."""
    parts = _rust_layout(text).parts.values() if path.endswith(".rs") else ()
    return "\n".join(text[part.start : part.end] for part in parts if part.block is not None)


def _docstrings(text: str) -> _Layout:
    parts: dict[str, _Part] = {}
    try:
        with warnings.catch_warnings(action="ignore"):
            waiting: list[tuple[str, ast.AST]] = [("", ast.parse(text.removeprefix("\ufeff")))]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return _Layout({}, {})
    starts = [int(text.startswith("\ufeff")), *(m.end() for m in re.finditer(r"\r\n?|\n", text))]

    def offset(line: int, column: int) -> int:
        # The parser counts bytes.
        before = text[starts[line - 1] : starts[line - 1] + column].encode()[:column]
        return starts[line - 1] + len(before.decode(errors="ignore"))

    for name, node in waiting:
        body = getattr(node, "body", [])
        waiting += [(f"{name}.{each.name}", each) for each in body if hasattr(each, "name")]
        if (
            body
            and isinstance(body[0], ast.Expr)
            and isinstance(doc := body[0].value, ast.Constant)
        ):
            end = offset(doc.end_lineno or 1, doc.end_col_offset or 0)
            parts[name] = _Part(offset(doc.lineno, doc.col_offset), end)
    return _Layout(parts, {})


def _rust_layout(text: str) -> _Layout:
    layout = _Layout({}, {"": len(text)})
    _add_block(layout, list(_rust_tokens(text)), "", 0)
    return layout


def _add_block(layout: _Layout, tokens: list[_Token], block: str, depth: int) -> None:
    seen = Counter[str]()
    for item in _items(tokens):
        attributes, rest = _split_attributes(item)
        words = [token.text for token in rest]
        opening = words.index("{") if "{" in words else len(words)
        seen[name := _name_of(words[:opening] if words[:1] != ["use"] else words)] += 1
        key = f"{block}/{name}#{seen[name]}"
        if _TEST_ATTRIBUTE.search(
            "".join(token.text for token in attributes if not _is_doc(token))
        ):
            layout.parts[key] = _Part(item[0].start, item[-1].end, block)
            continue
        for number, doc in enumerate(filter(_is_doc, attributes)):
            layout.parts[f"{key}/doc {number}"] = _Part(doc.start, doc.end)
        is_block = name.partition(" ")[0] in ("mod", "impl", "trait") and words[-1:] == ["}"]
        if is_block and depth < _MOST_NESTING:
            layout.ends[key] = rest[-1].start
            _add_block(layout, rest[opening + 1 : -1], key, depth + 1)


def _items(tokens: list[_Token]) -> Iterator[list[_Token]]:
    """Each ends with a semicolon or a block, unless it is about the block that it is in."""
    start = depth = 0
    for at, token in enumerate(tokens):
        depth += (token.text in ("{", "[", "(")) - (token.text in ("}", "]", ")"))
        following = tokens[at + 1].text if at + 1 < len(tokens) else ""
        is_inner = [each.text for each in tokens[start : start + 2]] == ["#", "!"]
        has_ended = token.text == ";" or (token.text == "}" and following != ";")
        if depth == 0 and (
            has_ended or token.text[:3] == "//!" or (is_inner and token.text == "]")
        ):
            yield tokens[start : at + 1]
            start = at + 1


def _split_attributes(item: list[_Token]) -> tuple[list[_Token], list[_Token]]:
    depth = 0
    for at, token in enumerate(item):
        if not (depth or token.text in ("#", "!", "[") or _is_doc(token)):
            return item[:at], item[at:]
        depth += (token.text == "[") - (token.text == "]")
    return item, []


def _name_of(heading: list[str]) -> str:
    for word, following in pairwise(heading):
        if word == "impl":
            break
        if word in _NAMED_ITEMS and following not in ("fn", "unsafe", "async", "mut"):
            return f"{word} {following}"
    return " ".join(heading[:30])


def _is_doc(token: _Token) -> bool:
    return token.text.startswith("//")


def _rust_tokens(text: str) -> Iterator[_Token]:
    """Code and doc comments. A string or another comment is passed over."""
    position = 0
    while found := _RUST_TOKEN.search(text, position):
        position = found.end()
        if found["doc"] or found["code"]:
            yield _Token(found[0], found.start(), position)
        depth = bool(found["comment"]) + 0
        while depth and (edge := _COMMENT_EDGE.search(text, position)):
            depth, position = depth + (1 if edge[0] == "/*" else -1), edge.end()
        position = len(text) if depth else position
