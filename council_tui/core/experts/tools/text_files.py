"""A file's bytes as text, and back. What was not edited encodes to the very same bytes."""

import codecs
import math
import re
from contextlib import suppress
from dataclasses import dataclass

from council_tui.core.domain.text import clip
from council_tui.core.experts.tools.confinement import ToolError

BOM = "\ufeff"
# How much of a file tells whether it is binary, as for git.
HEAD_BYTES = 8000
# UTF-32's little-endian mark begins with UTF-16's.
_WIDE = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_DECLARATION = re.compile(
    r"(?:#.*\n|\s*\n)?[ \t]*#.*?coding[:=][ \t]*([-\w.]+)"
    r"|<\?xml[^>]*encoding=[\"']([-\w.]+)"
    r'|@charset "([-\w.]+)'
    r"|\s*<(?s:.*?)<meta[^>]*charset=[\"']?([-\w.]+)",
    re.IGNORECASE | re.ASCII,
)
# A tie goes to the earlier. The rare ones win only where they fit clearly better.
_COMMON = ("cp1252", "gbk", "cp932", "cp949", "cp950", "euc_jp", "cp1251", "cp1250")
_RARE = ("gb18030", "koi8_r", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874")
_CLEARLY_BETTER = 0.1
_MOST_CHAOS = 0.3
_SAMPLE_BYTES = 2000
# Western text has few of the signs from 0x80 on, no sign inside a word, and no run of accents.
_NOT_WESTERN = re.compile(
    rb"[\x81-\x84\x86-\x90\x98\x9a\x9b\x9d-\x9f]|[a-z][\xa1-\xb3\xb5-\xbf][a-z]"
    rb"|[\x80-\xff]{3}|(?<![A-Za-z])[\x80-\xff]{2}(?![A-Za-z])"
)
# Stands for a byte that is not part of any character.
_ESCAPED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class TextFile:
    # With its byte order mark and line ends as they are.
    text: str = ""
    encoding: str = "utf-8"
    # Other encodings that fit its bytes about as well.
    rivals: tuple[str, ...] = ()
    # False if no encoding fits, so that only its ASCII can be read.
    is_known: bool = True

    def bytes_for(self, text: str, name: str) -> bytes:
        """`text` as this file's new content. Refused if the file would mix two encodings."""
        if self.encoding in _WIDE:
            return text.encode(self.encoding, "surrogatepass")
        encoding, declared = self.encoding, _declared(text)
        if declared and declared != _declared(self.text) and not _ESCAPED.search(text):
            encoding = declared
        elif self.rivals or not self.is_known:
            added = sorted(each for each in set(text) - set(self.text) if not each.isascii())
            if doubted := "".join(each for each in added if not self._is_sure_of(each)):
                raise ToolError(
                    f"{name} is not UTF-8 and its encoding is uncertain, so adding "
                    f"{clip(doubted, 20)} could corrupt it. Nothing was changed. Use ASCII or "
                    "escapes, or convert the file with iconv if you know its encoding."
                )
        try:
            return text.encode(encoding, "surrogateescape")
        except UnicodeEncodeError as error:
            raise ToolError(
                f"{name} is in {encoding}, which has no {text[error.start]}. Nothing was changed. "
                "Use another character or an escape."
            ) from None

    def _is_sure_of(self, character: str) -> bool:
        """Whether it would be right whichever encoding the file really has."""
        own, data = character.encode(self.encoding, "ignore"), self._data
        return self.is_known and all(
            (theirs := character.encode(rival, "ignore")) == own
            or not own
            or (not theirs and data.decode(rival, "replace") == self.text)
            for rival in self.rivals
        )

    @property
    def _data(self) -> bytes:
        return self.text.encode(self.encoding, "surrogateescape")


def decode(data: bytes) -> TextFile | None:
    """None if it is binary."""
    if wide := wide_encoding(data[:HEAD_BYTES]):
        with suppress(UnicodeDecodeError):
            text = data.decode(wide, "surrogatepass")
            return None if "\0" in text[:HEAD_BYTES] else TextFile(text, wide)
        return None
    if b"\0" in data[:HEAD_BYTES]:
        return None
    text = data.decode(errors="surrogateescape")
    declared = _declared(text)
    if data.isascii():
        return TextFile(text, declared or "utf-8")
    stray = len(data) - len(valid := text.encode(errors="ignore"))
    # UTF-8 with a few stray bytes is still UTF-8. Other encodings look like it only by chance.
    if text.startswith(BOM) or len(valid) - len(text.encode("ascii", "ignore")) >= 4 * stray:
        return TextFile(text)
    if declared and (exact := _exactly(data, declared)):
        return TextFile(exact, declared)
    if fitting := _fitting(data):
        best, *rivals = fitting
        return TextFile(fitting[best], best, tuple(rivals))
    return TextFile(text, is_known=False)


def wide_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32: by its mark, or by the zero byte beside each ASCII character."""
    if marked := next((each for each in _WIDE if head.startswith(BOM.encode(each))), None):
        return marked
    for encoding in _WIDE[2:] if b"\0" in head else ():
        text = head[:1000].decode(encoding, "ignore")
        plain = len(re.findall(r"[ -~\t\r\n]", text))
        if plain > max(3, len(text) / 2) and not re.search(r"[\0-\x08\x0e-\x1a]", text):
            return encoding
    return None


def _declared(text: str) -> str | None:
    """What a source file, XML, CSS or HTML says of itself."""
    if found := _DECLARATION.match(text[:1024]):
        with suppress(LookupError, ValueError):
            name = codecs.lookup(found[found.lastindex or 0]).name
            # Python also has codecs that are no encoding of files.
            if (probe := "a\\+~.\n" * 20).encode(name) == probe.encode() and "escape" not in name:
                return name
    return None


def _fitting(data: bytes) -> dict[str, str]:
    """The likeliest encodings, best first, with the text that each gives."""
    from charset_normalizer import from_bytes

    # Only words with other bytes than ASCII tell encodings apart, and code would drown them out.
    sample = b""
    for word in re.finditer(rb"(?<!\S)[!-~]*+[\x80-\xff]\S*", data):
        if len(sample := sample + word[0] + b" ") > _SAMPLE_BYTES:
            break
    # One or two characters are no evidence.
    evidence = len(re.findall(rb"[\x80-\xff]", sample))
    margin = math.inf if evidence < 4 else _CLEARLY_BETTER * 0.99
    # The library is lenient with a short text.
    sample = (sample or data) * (1 + 64 // len(sample or data))
    scores = {}
    for encoding in (*_COMMON, *_RARE):
        match = from_bytes(sample, cp_isolation=[encoding], threshold=math.inf).best()
        if match is None:
            continue
        is_western = encoding == "cp1252" and not _NOT_WESTERN.search(sample)
        if (chaos := -_CLEARLY_BETTER if is_western else match.chaos) <= _MOST_CHAOS:
            scores[encoding] = chaos - match.coherence / 2 + _CLEARLY_BETTER * (encoding in _RARE)
    fitting: dict[str, str] = {}
    for encoding in sorted(scores, key=scores.__getitem__):
        if fitting and scores[encoding] - scores[next(iter(fitting))] > margin:
            break
        if text := _exactly(data, encoding):
            fitting[encoding] = text
    return fitting


def _exactly(data: bytes, encoding: str) -> str | None:
    try:
        text = data.decode(encoding)
        if (again := text.encode(encoding)) == data:
            return text
    except ValueError:
        return None
    if len(again) != len(data):
        return None
    # Shift-JIS and Big5 have two codes for a few characters. The unusual one is kept as bytes.
    pieces, start = [], 0
    for character in text:
        usual = character.encode(encoding)
        own, start = data[start : start + len(usual)], start + len(usual)
        pieces.append(character if own == usual else own.decode("ascii", "surrogateescape"))
    return "".join(pieces)
