"""Finding and reading `AGENTS.md`, `CLAUDE.md` and what they import. Every call blocks.

They are read in the user's checkout, never in a worktree. So a file that is not committed counts,
and a writer cannot instruct itself or its reviewer.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from council_tui.core.agents.builtin.tools.text_files import BOM, decode
from council_tui.core.agents.file_access import FileAccess, ToolError
from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.key_redaction import looks_secret
from council_tui.core.domain.record import Record
from council_tui.core.domain.runs import Run
from council_tui.core.domain.text import clean, encodable
from council_tui.core.store.environment import expand_home, home_folder, pi_folder
from council_tui.core.store.paths import Paths
from council_tui.core.workspace.repository import Repository

InstructionScope = Literal["user", "project", "folder"]


class InstructionFile(Record):
    # From the repository's top level, if it is inside.
    path: str
    # The user's global file, the top one, or a folder's own. An import has its importer's.
    scope: InstructionScope
    imported_by: str | None = None
    # In bytes. 0 if it was not opened.
    size: int = 0
    # Starts with "left out" or "cut".
    problem: str | None = None


# For the files that an expert starts with, and again for all that arrive later.
MAX_BYTES = 32 * 1024
MAX_IMPORT_DEPTH = 5
_MAX_IMPORTS = 50
_NAMES = ("AGENTS.md", "CLAUDE.md")
_RANKS = {name.lower(): rank for rank, name in enumerate(_NAMES)}
_NOT_PROSE = re.compile(
    r"^[ \t>]*(?:[-*+] +|\d+[.)] +)?(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+)"
    r".*?(?:^[ \t>]*(?P=fence)[`~]*[ \t]*$|\Z)"
    r"|(?<!`)(?P<ticks>`++)(?:(?!\n\n).)*?(?<!`)(?P=ticks)(?!`)"
    r"|<!--.*?(?:-->|\Z)",
    re.MULTILINE | re.DOTALL,
)
_IMPORT = re.compile(r"(?<![A-Za-z0-9._%+/@\\-])@((?:[\w./~+-]|\\ )+)")


@dataclass(frozen=True)
class Loaded:
    file: InstructionFile
    # Empty if it was left out.
    text: str = ""


class _LeftOutError(Exception):
    """Its message says why, in words that follow the file's name."""


def imports_in(text: str) -> list[str]:
    """Each `@path` outside code and comments."""
    paths = _IMPORT.findall(_NOT_PROSE.sub(" ", text))
    return list(dict.fromkeys(filter(None, (p.replace("\\ ", " ").rstrip(".") for p in paths))))


def list_instruction_files(
    repository: Repository, paths: Paths, environ: Mapping[str, str]
) -> list[InstructionFile]:
    """What an expert starts with, in the order that it reads them, then each folder's own."""
    files = FileAccess(repository.git, paths.cwd, repository.sandbox.own_files())
    reader = InstructionReader(files, user_files(paths.data, environ))
    found = reader.at_start()
    for folder in reader.folders():
        # No expert is likely to visit them all, so each is measured alone.
        reader.room = MAX_BYTES
        found += reader.down_to(folder)
    return [each.file for each in found]


def user_files(data: Path, environ: Mapping[str, str]) -> list[Path]:
    """Where the user's global file may be: Council's own place, then other agents'."""

    home = home_folder(environ)

    def folder(variable: str, default: str) -> Path:
        return expand_home(environ.get(variable, "").strip() or default, home).absolute()

    places = [data / "AGENTS.md"]
    # A variable that names nobody's home is that other program's to complain of.
    with suppress(CouncilError):
        places.append(home / ".agents/AGENTS.md")
        codex, pi = folder("CODEX_HOME", "~/.codex"), pi_folder(environ)
        places += [codex / "AGENTS.override.md", codex / "AGENTS.md"]
        places += [pi / name for name in ("AGENTS.override.md", *_NAMES)]
        places.append(folder("CLAUDE_CONFIG_DIR", "~/.claude") / "CLAUDE.md")
    return places


class InstructionReader:
    """Gives each file once, until `room` bytes are used."""

    def __init__(
        self,
        checkout: FileAccess,
        user_places: Iterable[Path],
        room: int = MAX_BYTES,
        # A writer that works in the checkout itself. Files count as they were before it began.
        writer: Run | None = None,
    ) -> None:
        self.room = room
        self._checkout, self._top = checkout, checkout.root
        self._home = home_folder(checkout.git.environ)
        self._user_places, self._writer = list(user_places), writer
        self._given: set[Path] = set()
        self.visited: set[Path] = set()

    def at_start(self) -> list[Loaded]:
        """The project's files get their room first, but are read last, being more particular."""
        path, size = self._user_file()
        reserved = min(size, self.room // 4)
        self.room -= reserved
        project = self.down_to(self._checkout.cwd)
        self.room += reserved
        return [*(self._load(path, "user") if path else ()), *project]

    def down_to(self, folder: Path) -> list[Loaded]:
        """The files of the folders from the top to this one that have not been visited."""
        found: list[Loaded] = []
        for each in reversed((folder, *folder.parents)):
            if each.is_relative_to(self._top) and each not in self.visited:
                self.visited.add(each)
                found += self._own_file(each)
        return found

    def folders(self) -> list[Path]:
        """Those that hold such a file. Outside git there is no cheap way to know."""
        if not self._checkout.in_git:
            return []
        specs = [f":(glob,icase)**/{name}" for name in _NAMES]
        git = self._checkout.git
        names = git.names("ls-files", "-z", "--cached", "--others", "--exclude-standard", *specs)
        # One that is itself ignored counts, but not one in an ignored folder.
        ignored = ("--others", "--ignored", "--exclude-standard", "--directory")
        names += git.names("ls-files", "-z", *ignored, *specs)
        paths = (self._top / name for name in names)
        return sorted({path.parent for path in paths if path.name.lower() in _RANKS})

    def _user_file(self) -> tuple[Path | None, int]:
        """With its size. Council's own counts even when it is empty, which turns the others off."""
        for number, path in enumerate(self._user_places):
            with suppress(OSError):
                if path.is_file() and ((size := path.stat().st_size) or not number):
                    return path, size
        return None, 0

    def _own_file(self, folder: Path) -> list[Loaded]:
        candidates = self._named_in(folder)
        if folder == self._top:
            candidates += [p for p in self._named_in(folder / ".claude") if p.name == "CLAUDE.md"]
        elif candidates and self._is_ignored(folder):
            return []
        found: list[Loaded] = []
        for path in candidates:
            if Path(os.path.realpath(path)) in self._given:
                break
            found += (loaded := self._load(path, "project" if folder == self._top else "folder"))
            if loaded and loaded[0].text:
                break
        return found

    def _named_in(self, folder: Path) -> list[Path]:
        change = self._writer and self._writer.change
        # The writer may have deleted one.
        paths = {self._top / name for name in (change.files if change else ())}
        with suppress(OSError):
            paths |= {each for each in folder.iterdir() if each.name.lower() in _RANKS}
        named = (p for p in paths if p.parent == folder and p.name.lower() in _RANKS)
        return sorted(named, key=lambda p: (_RANKS[p.name.lower()], p.name not in _NAMES, p.name))

    def _load(
        self, path: Path, scope: InstructionScope, chain: tuple[str, ...] = ()
    ) -> list[Loaded]:
        """The file, then its imports. `chain` names the files that led to it."""
        file = InstructionFile(
            path=self._name(path), scope=scope, imported_by=chain[-1] if chain else None
        )
        try:
            if (real := Path(os.path.realpath(path))) in self._given:
                return []
            self._admit(path, real, scope, is_import=bool(chain))
            if len(chain) > MAX_IMPORT_DEPTH:
                raise _LeftOutError(f"imports go more than {MAX_IMPORT_DEPTH} deep")
            data, file.size = self._bytes(path, real, scope)
            if not (whole := _text_of(data)):
                return []
            self._given.add(real)
            text = self._within_room(self._checkout.git.guard.redact(whole), file)
        except (_LeftOutError, OSError) as error:
            # `@types/node` and `@someone` are mentions, and only a document is plainly meant.
            if chain and not os.path.isfile(path) and path.suffix.lower() != ".md":  # noqa: PTH113
                return []
            cause = (error.strerror or "").lower() if isinstance(error, OSError) else error
            file.problem = f"left out: {cause}"
            return [Loaded(file)]
        found = [Loaded(file, text)]
        for target in self._targets(text, real.parent):
            found += self._load(target, scope, (*chain, file.path))
        return found

    def _targets(self, text: str, folder: Path) -> Iterator[Path]:
        for given in imports_in(text)[:_MAX_IMPORTS]:
            target = self._home / given[2:] if given.startswith("~/") else folder / given
            yield Path(os.path.normpath(target))

    def _admit(self, path: Path, real: Path, scope: InstructionScope, *, is_import: bool) -> None:
        """A repository's file can lead only to what the repository shares with everyone."""
        is_markdown = real.suffix.lower() == ".md"
        if scope == "user":
            if is_import and not is_markdown:
                raise _LeftOutError("your global file may import only Markdown")
            return
        if not real.is_relative_to(self._top):
            raise _LeftOutError("it is outside the repository")
        if looks_secret(real.name) and not is_markdown:
            raise _LeftOutError("it looks like a secrets file")
        try:
            self._checkout.resolve(str(real))
        except ToolError:
            raise _LeftOutError("it is off limits to experts") from None
        # People keep an instruction file of their own out of git, beside the project's.
        is_own = real.name.lower() in _RANKS and real.parent == path.parent and not is_import
        if not is_own and real.exists() and self._is_ignored(real):
            raise _LeftOutError("git ignores it")

    def _is_ignored(self, path: Path) -> bool:
        return self._checkout.in_git and self._checkout.is_ignored(path)

    def _bytes(self, path: Path, real: Path, scope: InstructionScope) -> tuple[bytes, int]:
        """Its beginning, and its whole size."""
        if scope != "user" and (writer := self._writer):
            times = (p.lstat().st_ctime if p.exists() else float("inf") for p in (path, real))
            if max(times) >= writer.started_at.timestamp():
                return self._before(writer, path)
        if real.exists() and not real.is_file():
            raise _LeftOutError("it is not a file")
        with real.open("rb") as opened:
            return opened.read(4 * MAX_BYTES), os.fstat(opened.fileno()).st_size

    def _before(self, writer: Run, path: Path) -> tuple[bytes, int]:
        if writer.origin:
            name = f"{writer.origin.base}:{path.relative_to(self._top).as_posix()}\n"
            shown = self._checkout.git.raw("cat-file", "--batch", "--follow-symlinks", stdin=name)
            heading, _, content = shown.partition("\n")
            if blob := re.fullmatch(r"\w+ blob (\d+)", heading):
                return content[:-1].encode(errors="surrogateescape")[: 4 * MAX_BYTES], int(blob[1])
        raise _LeftOutError("it has changed since the writer began")

    def _within_room(self, text: str, file: InstructionFile) -> str:
        data = text.encode()
        if len(data) <= self.room:
            self.room -= len(data)
            return text
        kept = data[: self.room].decode(errors="ignore")
        kept, self.room = kept.rpartition("\n")[0] or kept, 0
        if not kept:
            raise _LeftOutError("the other instructions have taken all the room")
        file.problem = f"cut to its first {len(kept.encode()):,} bytes"
        return f"{kept}\n[The rest was cut to save room.]"

    def _name(self, path: Path) -> str:
        if path.is_relative_to(self._top):
            return encodable(path.relative_to(self._top).as_posix())
        is_at_home = path.is_relative_to(self._home)
        return encodable(f"~/{path.relative_to(self._home)}" if is_at_home else str(path))


def _text_of(data: bytes) -> str:
    if (file := decode(data)) is None:
        raise _LeftOutError("it is not text")
    return clean(file.text.removeprefix(BOM)).strip()
