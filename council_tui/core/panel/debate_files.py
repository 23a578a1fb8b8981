"""Kept debates: in `debates/`, or only in memory for a server that others share."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from council_tui.core.domain.errors import CouncilError, NotFoundError
from council_tui.core.domain.record import ID_PATTERN, problems
from council_tui.core.domain.text import one_line
from council_tui.core.panel.debate import Debate
from council_tui.core.store.bounded_read import STORED_MIB, read_bounded
from council_tui.core.store.files import lock_at, make_folder, using, write_atomically

if TYPE_CHECKING:
    from filelock import BaseFileLock

_MOST_IN_MEMORY = 100
_MOST_CHARACTERS_IN_MEMORY = 64_000_000


class Debates:
    """Every call blocks."""

    def get(self, id: str) -> Debate:
        if (text := self._read(id) if ID_PATTERN.fullmatch(id) else None) is None:
            raise NotFoundError(
                f"There is no debate {one_line(id, 200)}. Check its id, or begin a new one."
            )
        try:
            return Debate.model_validate_json(text)
        except ValidationError as error:
            cause = problems(error)[0]
            raise CouncilError(f"{id} is damaged or from a newer Council: {cause}") from None

    def recent(self, most: int) -> list[Debate]:
        """Newest first."""
        found = []
        for id in sorted(self._ids(), reverse=True)[:most]:
            with suppress(CouncilError):
                found.append(self.get(id))
        return found

    @contextmanager
    def held(self, id: str) -> Iterator[None]:
        """Two calls that continued one debate at once would each lose the other's round."""
        if not self._take(id):
            raise CouncilError(f"{id} is in the middle of a round. Wait for that to end.")
        try:
            yield
        finally:
            self._give_back(id)

    def save(self, debate: Debate) -> None:
        raise NotImplementedError

    def _read(self, id: str) -> str | bytes | None:
        raise NotImplementedError

    def _ids(self) -> list[str]:
        raise NotImplementedError

    def _take(self, id: str) -> bool:
        raise NotImplementedError

    def _give_back(self, id: str) -> None:
        raise NotImplementedError


class DebateFiles(Debates):
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._locks: dict[str, BaseFileLock] = {}

    def save(self, debate: Debate) -> None:
        with using(self._folder):
            make_folder(self._folder)
            write_atomically(self._folder / f"{debate.id}.json", debate.to_json() + "\n")

    def _read(self, id: str) -> bytes | None:
        path = self._folder / f"{id}.json"
        with using(path), suppress(FileNotFoundError):
            return read_bounded(path, STORED_MIB)
        return None

    def _ids(self) -> list[str]:
        return [path.stem for path in self._folder.glob("*.json")]

    def _take(self, id: str) -> bool:
        with using(self._folder), suppress(TimeoutError):
            self._locks[id] = lock_at(self._folder / ".locks" / id, timeout=0).acquire().lock
            return True
        return False

    def _give_back(self, id: str) -> None:
        self._locks.pop(id).release()


class DebatesInMemory(Debates):
    """Those that were continued longest ago go first."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        self._busy: set[str] = set()
        self._turn = threading.Lock()

    def save(self, debate: Debate) -> None:
        texts, text = self._texts, debate.to_json()
        with self._turn:
            texts.pop(debate.id, None)
            texts[debate.id] = text
            while (
                len(texts) > _MOST_IN_MEMORY
                or sum(map(len, texts.values())) > _MOST_CHARACTERS_IN_MEMORY
            ):
                del texts[next(iter(texts))]

    def _read(self, id: str) -> str | None:
        return self._texts.get(id)

    def _ids(self) -> list[str]:
        return list(self._texts)

    def _take(self, id: str) -> bool:
        is_free = id not in self._busy
        self._busy.add(id)
        return is_free

    def _give_back(self, id: str) -> None:
        self._busy.remove(id)
