"""Running the check on the code as it was, to learn what a change did to it."""

import asyncio
import hashlib
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from council_tui.core.domain.errors import WorkspaceError
from council_tui.core.domain.results import Evidence
from council_tui.core.domain.runs import Run
from council_tui.core.store.files import fingerprint, make_folder, write_atomically
from council_tui.core.workspace.check import Check, overall, run_check_on_tree
from council_tui.core.workspace.inclusions import included_files
from council_tui.core.workspace.repository import Repository
from council_tui.core.workspace.tampering import base_with_its_tests

# A failure may have been the machine's, such as a database that was down.
_FAILURE_KEPT_SECONDS = 3600


async def compare_with_base(repository: Repository, check: Check, run: Run) -> None:
    """Fills in the change's `baseline` and `new_tests`. Failing to costs the run nothing."""
    change, origin, git = run.change, run.origin, repository.git
    if not (origin and change and change.check) or change.check.status == "not-run":
        return
    # The old code may hang, which is no reason to keep a finished change waiting.
    check = replace(check, limit_ms=60_000 + 5 * (change.check.duration_ms or 0))
    with suppress(WorkspaceError, OSError):
        base = await asyncio.to_thread(git.tree_of, origin.base)
        change.baseline = await _once(repository, check, base, run.subfolder)
        if change.baseline is None or change.check.status == "failed":
            return
        tested = await asyncio.to_thread(base_with_its_tests, git, base, change.snapshot)
        if tested == await asyncio.to_thread(git.tree_of, change.snapshot):
            change.new_tests = change.check
        elif tested:
            change.new_tests = await _ran(repository, check, tested, run.subfolder)


async def _once(repository: Repository, check: Check, tree: str, subfolder: str) -> Evidence | None:
    """Whoever comes second, in any process, waits for the first and takes that result."""
    names = await asyncio.to_thread(included_files, repository.git)
    included = [fingerprint(repository.top / name) for name in names]
    setting = check.settings.to_json(), check.security.sandbox, check.network, included
    inputs = "\0".join([tree, subfolder, str(check), str(setting)])
    name = hashlib.sha256(inputs.encode(errors="replace")).hexdigest()[:32]
    path: Path = repository.baselines / f"{name}.json"
    turn = await repository.turns.wait_for(name, 1)
    try:
        with suppress(OSError, ValueError):
            known, age = (
                Evidence.model_validate_json(path.read_bytes()),
                time.time() - path.stat().st_mtime,
            )
            if known.status == "passed" or age < _FAILURE_KEPT_SECONDS:
                return known
        if evidence := await _ran(repository, check, tree, subfolder):
            make_folder(path.parent)
            write_atomically(path, evidence.to_json(indent=2))
        return evidence
    finally:
        turn.release()


async def _ran(repository: Repository, check: Check, tree: str, subfolder: str) -> Evidence | None:
    """None if it did not start or did not end, which says nothing about the code."""
    evidence = overall(await run_check_on_tree(repository, check, tree, subfolder))
    return None if evidence.exit_code in (None, 126, 127) else evidence
