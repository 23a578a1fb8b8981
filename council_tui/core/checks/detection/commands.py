"""Reading a command: its words, and whether it never ends or needs the network."""

import re
import shlex
from contextlib import suppress

_WATCHES = re.compile(
    r"(?<!\S)(?:--watch(?:All|-all)?(?:=true)?|--looponfail|nodemon|watchexec|entr|ptw"
    r"|pytest-watch(?:er)?|cargo[ -]watch|bacon|gow)(?!\S)(?! false)"
)
_INSTALLS = re.compile(
    r"(?<![\w.:-])(?:(?:npm|pnpm|yarn|bun) (?:install|ci|i|add|dlx|audit)"
    r"|(?:pip3?|poetry|pipenv|pdm|bundle|composer|cargo|go|playwright|apt|apt-get) install"
    r"|uv sync|go get|go mod download|npx (?:-y|--yes|-p)|uvx|tox|nox|curl|wget"
    r"|docker(?:-compose)?)(?![\w.:-])"
)


def watches(command: str) -> bool:
    return bool(_WATCHES.search(command))


def installs(command: str) -> bool:
    return bool(_INSTALLS.search(command))


def words_of(command: str) -> list[str]:
    with suppress(ValueError):
        return shlex.split(command)
    return []
