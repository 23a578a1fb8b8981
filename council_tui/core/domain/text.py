"""Making outside text safe to store, and cutting it to size."""

import re
from collections.abc import Sequence
from datetime import timedelta

_ESCAPES = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # CSI
    r"|(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x80-\x9f\n]*(?:\x07|\x1b\\|\x9c)"  # OSC, DCS
    r"|\x1b[()][0-~]|\x1b[78=>]"  # character set, saved cursor, keypad
)
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LINE_ENDS = re.compile(r"\r\n?|[\u2028\u2029]")
_SURROGATES = re.compile(r"[\ud800-\udfff]")


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON and file names can carry but UTF-8 cannot."""
    return text if text.isascii() else _SURROGATES.sub("\ufffd", text)


def clean(text: str) -> str:
    """Remove escape sequences, controls and bidi overrides; keep tabs and newlines."""
    if text.isprintable():
        return text
    return encodable(_CONTROLS.sub("", _LINE_ENDS.sub("\n", _ESCAPES.sub("", text))))


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str, limit: int) -> str:
    return clip(" ".join(clean(text).split()), limit)


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def money(dollars: float) -> str:
    if 0 < dollars < 0.00005:
        return "<$0.0001"
    return f"${dollars:.4f}" if 0 < dollars < 0.01 else f"${dollars:,.2f}"


def in_ten(chance: float) -> str:
    """Never none or all, which no estimate can promise."""
    return f"about {min(9, max(1, round(chance * 10)))} in 10"


def span_of(time: timedelta) -> str:
    minutes = max(1, round(time.total_seconds() / 60))
    if minutes < 90:
        return f"{minutes} min"
    return f"{round(minutes / 60)} h" if minutes < 48 * 60 else f"{round(minutes / 1440)} days"


def listing(names: Sequence[str], limit: int = 8) -> str:
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return encodable(", ".join(names[:limit])) + more


def keep_tail(text: str, limit: int) -> tuple[str, int]:
    """The last `limit` UTF-8 bytes, cut between characters, and the count of bytes dropped."""
    text = encodable(text)
    data = text.encode()
    if len(data) <= limit:
        return text, 0
    tail = data[len(data) - limit :].decode(errors="ignore")
    return tail, len(data) - len(tail.encode())


def keep_ends(text: str, limit: int) -> tuple[str, int]:
    """Head and tail within `limit` UTF-8 bytes, the gap marked, and the count of bytes dropped."""
    text = encodable(text)
    data = text.encode()
    half = (limit - len(gap_marker(len(data)).encode())) // 2
    if len(data) <= limit or half <= 0:
        return keep_tail(text, limit)
    head, tail = data[:half].decode(errors="ignore"), data[-half:].decode(errors="ignore")
    omitted = len(data) - len(head.encode()) - len(tail.encode())
    return head + gap_marker(omitted) + tail, omitted


def gap_marker(omitted: int) -> str:
    return f"\n[… {omitted} bytes omitted …]\n"
