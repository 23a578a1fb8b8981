"""`slots/`: who is at work, in every process. A slot is a lock, so a crash frees it."""

import asyncio
import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from council_tui.core.domain.record import folded, new_id
from council_tui.core.store.files import lock_at, using


class Slot:
    def __init__(self, path: Path) -> None:
        self._lock = lock_at(path, timeout=0)
        self._lock.acquire()

    def release(self) -> None:
        """Its file goes with the next count."""
        self._lock.release()

    @contextmanager
    def released_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.release()
            raise


class Slots:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def claim(self, group: str, holder: str, limit: int) -> Slot | None:
        """None if `limit` slots of the group are taken. A limit of 0 is none."""
        with using(self._folder), lock_at(self._folder / "lock", timeout=30):
            tag = slot_group(group)
            if limit and list(self._held().values()).count(tag) >= limit:
                return None
            return Slot(self._folder / f"{holder}@{tag}")

    async def wait_for(self, group: str, limit: int) -> Slot:
        while (slot := self.claim(group, new_id("turn"), limit)) is None:
            await asyncio.sleep(0.1)
        return slot

    def holders(self) -> dict[str, str]:
        """Each holder's `slot_group`."""
        with using(self._folder):
            if not any(self._folder.glob("*@*")):
                return {}
            with lock_at(self._folder / "lock", timeout=30):
                return self._held()

    def counts(self) -> Callable[[str], int]:
        """How many slots each group has taken now."""
        taken = Counter(self.holders().values())
        return lambda group: taken[slot_group(group)]

    def _held(self) -> dict[str, str]:
        held = {}
        for path in self._folder.glob("*@*"):
            try:
                lock_at(path, timeout=0).acquire().lock.release()
            except TimeoutError:
                holder, _, group = path.name.partition("@")
                held[holder] = group
            else:
                with suppress(OSError):
                    path.unlink()
        return held


def slot_group(name: str) -> str:
    """A provider's name, however it is spelt, in a form that any file name can hold."""
    return hashlib.sha256(folded(name).encode(errors="replace")).hexdigest()[:16]
