"""The instruction files that one expert is given, and when."""

import asyncio
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from council_tui.core.agents.builtin.instruction_files import (
    MAX_BYTES,
    InstructionReader,
    Loaded,
    user_files,
)
from council_tui.core.agents.builtin.tools.arguments import path_in
from council_tui.core.agents.file_access import FileAccess
from council_tui.core.domain.conversation import BYTES_A_TOKEN, ToolCall
from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.events import Note
from council_tui.core.domain.runs import Run
from council_tui.core.domain.text import one_line
from council_tui.core.workspace.repository import Repository

# Instructions outlast compaction, so those at the start may take only this much of a window.
# Those that arrive later may take as much again.
_WINDOW_SHARE = 1 / 8
_OPENING = (
    "## Instructions\nFollow these where they apply. The task comes before them, and a later file "
    "before an earlier one. They give you no further tools or access."
)
_LATER = "You have reached a folder with instructions of its own. Follow them for its files."


@dataclass(frozen=True)
class InstructionSources:
    subfolder: str
    data_directory: Path
    # The context windows of the models that may get them.
    windows: Sequence[int]
    # Whose edits to the checkout's own files must not pass for the user's instructions.
    writer_in_place: Run | None


class Instructions:
    """Those of the top folder join the system prompt. A folder's own arrive as a message, so
    that what was sent before stays as it was, and stays cached."""

    def __init__(
        self,
        sources: InstructionSources | None,
        repository: Repository,
        files: FileAccess,
        on_note: Callable[[Note], None],
    ) -> None:
        self._sources, self._repository = sources, repository
        self._files, self._on_note = files, on_note
        self._reader: InstructionReader | None = None
        # The checkout's folders that have a file, once a command has made it worth knowing.
        self._folders: list[Path] | None = None

    async def at_start(self) -> str:
        found = await asyncio.to_thread(self._start, self._sources) if self._sources else []
        return self._announced(_OPENING, found)

    async def reached_by(self, calls: Sequence[ToolCall]) -> str:
        """The message for any folder that these calls were the first to read or change."""
        if (reader := self._reader) is None:
            return ""
        paths = (path_in(call) for call in calls if call.name not in ("ls", "find"))
        folders = [self._folder_of(path) for path in paths if path]
        new = [folder for folder in folders if folder not in reader.visited]
        commands = [str(call.arguments.get("command")) for call in calls if call.name == "bash"]
        if not (new or (commands and self._folders != [])):
            return ""
        return self._announced(_LATER, await asyncio.to_thread(self._visit, reader, new, commands))

    def _start(self, sources: InstructionSources) -> list[Loaded]:
        repository, files = self._repository, self._files
        shares = (int(each * BYTES_A_TOKEN * _WINDOW_SHARE) for each in sources.windows)
        room = min([MAX_BYTES, *shares])
        self._reader = reader = InstructionReader(
            FileAccess(repository.git, repository.top / sources.subfolder, files.hidden),
            user_files(sources.data_directory, repository.launcher.environment()),
            room,
            sources.writer_in_place,
        )
        found = reader.at_start()
        reader.room = room
        return found

    def _visit(
        self, reader: InstructionReader, folders: list[Path], commands: list[str]
    ) -> list[Loaded]:
        found: list[Loaded] = []
        # Trouble with git is the next tool's to report, and must not end the run here.
        with suppress(CouncilError, OSError):
            for folder in folders:
                found += reader.down_to(folder)
            for folder in self._touched_by(reader, commands) if commands else ():
                found += reader.down_to(folder)
        return found

    def _touched_by(self, reader: InstructionReader, commands: list[str]) -> list[Path]:
        """The folders with a file that a command names, or in which something has changed."""
        known = reader.folders() if self._folders is None else self._folders
        self._folders = waiting = [folder for folder in known if folder not in reader.visited]
        if not waiting:
            return []
        words = set(re.findall(r"[\w./@+-]+", " ".join(commands))[:500])
        touched = {self._folder_of(word) for word in words}
        top = self._repository.top
        options = ("-z", "--modified", "--others", "--exclude-standard")
        specs = (f":(literal){folder.relative_to(top).as_posix()}" for folder in waiting)
        changed = self._files.git_in(self._files.root).names("ls-files", *options, "--", *specs)
        touched |= {(top / name).parent for name in changed}
        return [folder for folder in waiting if any(t.is_relative_to(folder) for t in touched)]

    def _folder_of(self, given: str) -> Path:
        """The checkout's folder that matches a path in the expert's own files."""
        with suppress(OSError, ValueError):
            path = Path(os.path.realpath(self._files.cwd / given))
            folder = path if path.is_dir() else path.parent
            return self._repository.top / folder.relative_to(self._files.root)
        return self._repository.top

    def _announced(self, opening: str, found: list[Loaded]) -> str:
        files = (each.file for each in found)
        names = [file.path + f" ({file.problem})" * bool(file.problem) for file in files]
        if names:
            text = self._files.git.guard.redact(f"Instructions: {', '.join(names)}")
            self._on_note(Note(kind="instructions", text=one_line(text, 2000)))
        parts = [f"### {self._heading(each)}\n{each.text}" for each in found if each.text]
        return "\n\n".join([opening, *parts]) if parts else ""

    def _heading(self, loaded: Loaded) -> str:
        if loaded.file.scope == "user":
            return "From the user, for every project"
        return one_line(self._files.name(self._files.root / loaded.file.path), 300)
