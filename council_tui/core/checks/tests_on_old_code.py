"""Running a change's new tests on the old code, to learn whether they show anything."""

import asyncio
from contextlib import suppress

from council_tui.core.checks.cannot_run import fail_if_tests_start_on
from council_tui.core.checks.checks import Checks
from council_tui.core.checks.choose_command import Check
from council_tui.core.checks.flags import ABSENT
from council_tui.core.domain.changes import Change
from council_tui.core.domain.diffs import is_test
from council_tui.core.domain.errors import CouncilError
from council_tui.core.workspace.git.command import Git


async def try_on_old_code(
    git: Git, checks: Checks, check: Check, base_commit: str, change: Change
) -> None:
    """It sets `change.new_tests`. Failing to costs the run nothing."""
    if not (change.baseline and change.check and change.check.status == "passed"):
        return
    with suppress(CouncilError, OSError):
        base = await asyncio.to_thread(git.tree_of, base_commit)
        tested = await asyncio.to_thread(base_with_its_tests, git, base, change.snapshot)
        if tested == await asyncio.to_thread(git.tree_of, change.snapshot):
            change.new_tests = change.check
        elif tested and (found := await checks.result_if_any(check, tested)):
            fail_if_tests_start_on(change.check, found)
            change.new_tests = None if found.cannot_run or found.exit_code is None else found


def base_with_its_tests(git: Git, base: str, tree: str) -> str | None:
    """The old code with the change's new and edited tests. None if it has none."""
    files = git.changed_files(base, tree)
    if not (tests := [file for file in files if is_test(file.path) and file.new_mode != ABSENT]):
        return None
    with git.scratch_index(base) as scratch:
        scratch.set_entries((file.new_mode, file.new_blob, file.path) for file in tests)
        return scratch("write-tree")
