"""Package managers' settings, with only the parts that say where packages come from.

The real files hold logins too. Without them a tool would miss its mirror, and with it its cache.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from council_tui.core.store.bounded_read import read_bounded
from council_tui.core.workspace.command_variables import (
    has_login,
    is_toolchain_variable,
    without_login,
)


def _lines(kept: str, sections: str = "") -> Callable[[str], str]:
    def keep(text: str) -> str:
        found, heading = [], ""
        for line in text.splitlines():
            heading = line.strip() if (is_heading := line.startswith("[")) else heading
            is_wanted = is_heading or re.match(rf"\s*({kept})\s*[=:]", line, re.IGNORECASE)
            is_whole = line.count("[") == line.count("]")
            if is_wanted and is_whole and re.match(sections, heading):
                found.append(without_login(line))
        return "".join(f"{line}\n" for line in found)

    return keep


def _go(text: str) -> str:
    lines = (line for line in text.splitlines() if is_toolchain_variable(*line.partition("=")[::2]))
    return "".join(f"{line}\n" for line in lines)


def _maven(text: str) -> str:
    text = re.sub(r"(?s)<!--.*?-->", "", text)
    parts = re.finditer(r"(?s)<(mirrors|localRepository)>.*?</\1>", text)
    return f"<settings>{''.join(without_login(part[0]) for part in parts)}</settings>\n"


_NPM = _lines(r"(@[\w.-]+:)?registry|cafile|store-dir|strict-ssl|prefix")
_PIP = _lines("(extra-)?index-url|trusted-host|cert")
_UV = _lines("index-url|url|name|default|explicit|native-tls")
_FILES = {
    ".npmrc": _NPM,
    "/etc/npmrc": _NPM,
    ".config/pip/pip.conf": _PIP,
    ".pip/pip.conf": _PIP,
    "/etc/pip.conf": _PIP,
    ".config/uv/uv.toml": _UV,
    "/etc/uv/uv.toml": _UV,
    ".cargo/config.toml": _lines(
        "replace-with|registry|directory|local-registry|index|linker|rustflags|cainfo",
        r"\[(source|registries|target|http)\b",
    ),
    ".config/go/env": _go,
    ".config/mise/config.toml": _lines(r"[\w:/@.\"-]+", r"\[tools\]"),
    ".m2/settings.xml": _maven,
    "/etc/maven/settings.xml": _maven,
}


def has_no_secret(file: Path) -> bool:
    with suppress(OSError):
        text = read_bounded(file).decode(errors="replace")
        return not (has_login(text) or re.search(r"(?i)token|auth|passw|secret|key|\benv\b", text))
    return False


def harmless_settings(place: Callable[[str], Path]) -> Iterator[tuple[Path, str]]:
    """Each file that the machine has, and the text to show for it. It blocks."""
    for name, keep in _FILES.items():
        with suppress(OSError):
            text = read_bounded(path := place(name)).decode("utf-8-sig", "replace")
            yield path.parent.resolve() / path.name, keep(text)
