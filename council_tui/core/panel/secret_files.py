"""Telling a material that should probably not leave the machine."""

import re

from council_tui.core.domain.keys import looks_secret
from council_tui.core.domain.text import clean

# These are about secrets, and seldom hold any.
_HARMLESS = re.compile(r"(?i)\.(example|sample|template|dist|md|py|[jt]sx?|go|rs|rb|java|cs|c|h)$")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?:\s|\\[rn])+\W?[\w+/:-]{8}"
)
_DIFFED = re.compile(r"^(?:\+\+\+|---) \"?([^\s\"][^\t\n\"]{0,499})", re.MULTILINE)


def why_secret(names: list[str], text: str) -> str | None:
    if any(map(_is_secret_name, names)):
        return "is named like a file of secrets"
    if _PRIVATE_KEY.search(text := clean(text)):
        return "holds a private key"
    changed = next((path for path in _DIFFED.findall(text) if _is_secret_name(path)), None)
    return changed and f"is a diff of {changed}"


def _is_secret_name(path: str) -> bool:
    return looks_secret(path.rpartition("/")[2]) and not _HARMLESS.search(path)
