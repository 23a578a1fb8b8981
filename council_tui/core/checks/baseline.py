"""Running the check on the code as it was, to learn what a change did to it."""

import asyncio
import hashlib
import time
from contextlib import suppress
from pathlib import Path

from council_tui.core.checks.choose_command import Check
from council_tui.core.checks.runner import overall, run_check_on_tree
from council_tui.core.domain.record import new_id
from council_tui.core.domain.results import Evidence
from council_tui.core.store.files import fingerprint, make_folder, write_atomically
from council_tui.core.workspace.dependencies.freshness import last_written
from council_tui.core.workspace.repository import Repository

# A failure may have been the machine's, such as a database that was down. Of tests that cannot
# run the user has been told the remedy, and may be applying it.
_KEPT_SECONDS = {"failed": 3600, "not-run": 30}


class Baseline:
    """The check on one commit, run once for all processes."""

    def __init__(self, repository: Repository, check: Check, base: str) -> None:
        self._repository, self._check = repository, check
        self._base = base

    def last_known(self) -> Evidence | None:
        """However old. It writes nothing, and blocks."""
        with suppress(OSError, ValueError):
            return Evidence.model_validate_json(self._path().read_bytes())
        return None

    async def result(self, *, afresh: bool = False) -> Evidence | None:
        """Whoever comes second waits for the first. None if it did not end in time."""
        path, asked = await asyncio.to_thread(self._path), time.time()
        turn = await self._repository.turns.acquire(path.stem, new_id("turn"), 1)
        try:
            with suppress(OSError, ValueError):
                known, age = Evidence.model_validate_json(path.read_bytes()), asked - _time(path)
                if age < (0 if afresh else _KEPT_SECONDS.get(known.status, age + 1)):
                    return known
            steps = await run_check_on_tree(self._repository, self._check, self._base)
            if (evidence := overall(steps)).exit_code is None and not evidence.cannot_run:
                return None
            make_folder(path.parent)
            write_atomically(path, evidence.to_json(indent=2))
            return evidence
        finally:
            turn.release()

    def _path(self) -> Path:
        repository, check, top = self._repository, self._check, self._repository.top
        borrowed = [
            (each.path, last_written(top / each.path) or fingerprint(top / each.path))
            for each in repository.dependencies.offered(check.security)
            # A cache changes all day, and never the result.
            if each.on and Path(each.path).name != "target"
        ]
        allowed = check.grants, check.security.read_paths, check.security.pass_env
        setting = check.settings.to_json(), check.security.sandbox, allowed, borrowed
        tree = repository.git.tree_of(self._base)
        inputs = "\0".join([tree, check.subfolder, str(check), str(setting)])
        name = hashlib.sha256(inputs.encode(errors="replace")).hexdigest()[:32]
        return repository.baselines / f"{name}.json"


def _time(path: Path) -> float:
    return path.stat().st_mtime
