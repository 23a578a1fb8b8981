"""Flagging a change's edits to tests, to their configuration, and to code that git runs."""

import re
from collections import Counter

from council_tui.core.checks.choose_command import Check
from council_tui.core.checks.embedded_tests import tests_in
from council_tui.core.checks.tests_and_code import SplitChange
from council_tui.core.domain.diffs import FileDiff, is_test
from council_tui.core.domain.results import Flag
from council_tui.core.domain.text import encodable
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.git.hooks import edited_code

_MOST_FLAGS = 200
# A new test may need one more name.
_IMPORT = re.compile(r"(import|from|use)\s|(const|let|var)\s.*=\s*require\(")


def flags_for(git: Git, base: str, tree: str, check: Check | None) -> list[Flag]:
    """A moved test counts as deleted, since it may be out of the runner's sight."""
    edited = edited_code(git.at(git.checkout or git.cwd), base, tree)
    flags = [Flag(kind="git-code", path=code.path) for code in edited if code.is_named]
    change = SplitChange(git, base, tree, check)
    setup = {file.path for file in change.setup}
    for file in change.files:
        path = encodable(file.path)
        if len(flags) >= _MOST_FLAGS:
            break
        if file.path in setup:
            flags.append(Flag(kind="test-config", path=path))
        elif is_test(path) and file.status == "deleted":
            flags.append(Flag(kind="test-deleted", path=path))
        elif file.status != "added" and _rewrites_tests(change, file):
            flags.append(Flag(kind="test-edited", path=path))
    return flags[:_MOST_FLAGS]


def _rewrites_tests(change: SplitChange, file: FileDiff) -> bool:
    """Lines that are only added need no flag, since the base's tests judge the code."""
    if not (is_test(file.path) or file.path.endswith(".rs")):
        return False
    if (texts := change.texts(file)) is None:
        return is_test(file.path)
    old, new = (
        Counter(line.strip().rstrip(",") for line in tests.splitlines())
        for tests in (text if is_test(file.path) else tests_in(file.path, text) for text in texts)
    )
    return any(line and not _IMPORT.match(line) for line in old - new)
