"""A file's bytes as text, and back. What was not edited encodes to the very same bytes."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass

from council_tui.core.agents.file_access import ToolError
from council_tui.core.domain.text import clip

BOM = "\ufeff"
# How much of a file tells whether it is binary, as for git.
HEAD_BYTES = 8000
# How each begins: with its mark, or with plain letters. UTF-32's mark begins with UTF-16's.
_WIDE = {
    "utf-32-le": rb"\xff\xfe\0\0",
    "utf-32-be": rb"\0\0\xfe\xff",
    "utf-16-le": rb"\xff\xfe|([\t-~]\0){2}",
    "utf-16-be": rb"\xfe\xff|(\0[\t-~]){2}",
}
_LEGACY = ["cp1252", "gbk", "cp932", "cp949", "cp950", "euc_jp", "cp1250", "cp1251", "cp1253"]
# Python and XML read a file as it says, so it has to stay so.
_DECLARATION = re.compile(
    rb"(?:(?:#.*\n)?[ \t]*#.*?coding[:=][ \t]*|<\?xml[^>]*encoding=[\"'])([-\w]+)"
)


@dataclass(frozen=True)
class TextFile:
    # With its byte order mark and line ends as they are.
    text: str = ""
    encoding: str = "utf-8"
    # Nothing in the file names its encoding, and it is not UTF-8.
    is_guess: bool = False

    def bytes_for(self, text: str, name: str) -> bytes:
        """`text` as this file's new content. Refused if the file might mix two encodings."""
        added = set(text) - set(self.text) if self.is_guess else ()
        if doubted := "".join(sorted(each for each in added if not each.isascii())):
            raise ToolError(
                f"{name} is not UTF-8 and does not name its encoding, so adding "
                f"{clip(doubted, 20)} could corrupt it. Nothing was changed. Use ASCII or "
                "escapes, or add the text through iconv if you know the encoding."
            )
        is_wide = self.encoding in _WIDE
        declared = (
            None if is_wide or self.is_guess else _declared(text[:300].encode(errors="ignore"))
        )
        try:
            return text.encode(declared or self.encoding, "surrogateescape")
        except UnicodeEncodeError as error:
            raise ToolError(
                f"{name} is in {declared or self.encoding}, which has no {text[error.start]}. "
                "Nothing was changed. Use another character or an escape."
            ) from None


def decode(data: bytes) -> TextFile | None:
    """None if it is binary."""
    if wide := wide_encoding(data):
        file = _as(data, wide)
        return file if file and "\0" not in file.text[:HEAD_BYTES] else None
    if b"\0" in data[:HEAD_BYTES]:
        return None
    if named := _as(data, _declared(data) or "utf-8"):
        return named
    if data.startswith(BOM.encode()):
        return TextFile(data.decode(errors="surrogateescape"))
    from charset_normalizer import from_bytes

    guess = from_bytes(data, cp_isolation=_LEGACY).best()
    shown = _as(data, guess.encoding, is_guess=True) if guess else None
    return shown or TextFile(data.decode(errors="surrogateescape"), is_guess=True)


def wide_encoding(head: bytes) -> str | None:
    return next((name for name, start in _WIDE.items() if re.match(start, head)), None)


def _as(data: bytes, encoding: str, *, is_guess: bool = False) -> TextFile | None:
    with suppress(ValueError):
        if (text := data.decode(encoding)).encode(encoding) == data:
            return TextFile(text, encoding, is_guess)
    return None


def _declared(head: bytes) -> str | None:
    with suppress(LookupError, ValueError):
        found = _DECLARATION.match(head[:300])
        # Some codecs are no encoding of such a file, which begins in ASCII.
        if found and found[0].decode(name := found[1].decode(), "replace")[0] in "#<":
            return codecs.lookup(name).name
    return None
