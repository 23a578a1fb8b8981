"""Reading a project's folder. A file that is missing or broken reads as an empty one."""

import json
import os
import shlex
import tomllib
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from council_tui.core.store.bounded_read import read_bounded

# A search ends after this many names, so that a huge repository costs no more than a large one.
_MOST_NAMES = 20_000
_NOT_THE_PROJECTS = {
    *("node_modules", "vendor", "third_party", "site-packages", "__pycache__", "deps"),
    *("target", "build", "dist", "fixtures", "testdata", "templates"),
    *("doc", "docs", "example", "examples", "samples", "bench", "benchmarks"),
}


@dataclass(frozen=True)
class Folder:
    path: Path
    # Nothing above the repository's top is read.
    top: Path
    environ: Mapping[str, str]

    @cached_property
    def _entries(self) -> dict[str, bool]:
        """Each name, and whether it is a folder rather than a file or a link."""
        with suppress(OSError), os.scandir(self.path) as entries:
            return {each.name: each.is_dir(follow_symlinks=False) for each in entries}
        return {}

    @property
    def names(self) -> list[str]:
        return sorted(self._entries)

    def has(self, *names: str) -> bool:
        return any(name in self._entries for name in names)

    def holds(self, relative: str) -> bool:
        # Unlike Path.exists, this raises for no name and no permission.
        return os.path.exists(self.path / relative)  # noqa: PTH110

    def text(self, name: str) -> str:
        with suppress(OSError):
            if (self.path / name).is_file():
                text = read_bounded(self.path / name, max_mib=16).decode("utf-8-sig", "replace")
                return text.replace("\r\n", "\n")
        return ""

    def json(self, name: str) -> object:
        with suppress(ValueError, RecursionError):
            return json.loads(self.text(name))
        return None

    def toml(self, name: str) -> object:
        with suppress(ValueError, RecursionError):
            return tomllib.loads(self.text(name))
        return None

    def upwards(self) -> Iterator["Folder"]:
        """This folder, and each above it as far as the top."""
        yield self
        for parent in self.path.parents:
            if parent.is_relative_to(self.top):
                yield replace(self, path=parent)

    def downwards(self, enter: Callable[["Folder"], bool]) -> Iterator["Folder"]:
        """The project's own folders below, nearest first, going on only in those to `enter`."""
        lines = replace(self, path=self.top).text(".gitignore").splitlines()
        skipped = _NOT_THE_PROJECTS | {line.strip().strip("/") for line in lines}
        waiting, seen = deque([self]), 0
        while waiting:
            parent = waiting.popleft()
            for name in parent.names:
                if not parent._entries[name] or name.startswith(".") or name in skipped:
                    continue
                child = replace(self, path=parent.path / name)
                if not child.has(".git", "pyvenv.cfg", "conda-meta"):
                    yield child
                    if enter(child):
                        waiting.append(child)
                if (seen := seen + 1 + len(child._entries)) > _MOST_NAMES:
                    return

    def way_to(self, path: Path) -> str:
        """As one word of a shell command that runs here."""
        relative = Path(os.path.relpath(path, self.path)).as_posix()
        return shlex.quote(f"./{relative}" if relative.startswith("-") else relative)


def field(data: object, *keys: str) -> object:
    """What is under these keys, in a file whose shape nobody has checked."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data
