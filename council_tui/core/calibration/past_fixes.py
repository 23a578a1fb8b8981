"""Finding past commits that make a fair task, and grading a change with such a commit's tests."""

import asyncio
import re
from dataclasses import dataclass

from council_tui.core.checks.checks import Checks
from council_tui.core.checks.choose_command import Check
from council_tui.core.checks.tests_and_code import SplitChange
from council_tui.core.domain.check_runs import CheckRun
from council_tui.core.domain.diffs import is_test
from council_tui.core.domain.errors import CouncilError
from council_tui.core.domain.proof import WHOLE
from council_tui.core.domain.text import clean, clip
from council_tui.core.workspace.git.command import Git

SEARCHED_COMMITS = 1000
# More than this is several tasks, which no message describes.
_MOST_FILES = 15
_LONGEST_MESSAGE = 8000
# These can hold their own tests.
_SELF_TESTING = (".rs",)
_NOT_CODE = (".md", ".rst", ".txt", ".lock", ".toml", ".yml", ".yaml", ".ini", ".cfg")
_TRAILER = re.compile(r"(?im)^([\w-]+-by|change-id|cc): .*\n?")
# A failure of so few tests is run again before it is believed.
_FEW = 3


@dataclass(frozen=True)
class PastCommit:
    id: str
    parent: str
    message: str

    @property
    def title(self) -> str:
        return f"{self.id[:7]} {self.message.partition(chr(10))[0]}"


def likely_commits(git: Git, subfolder: str) -> list[PastCommit]:
    """Newest first: those that change both code and tests. It runs no test, and blocks."""
    fields = ("-z", "--format=%x01%H %P%x02%B%x02", "--name-only", "--no-renames", "--full-diff")
    bounds = (f"--max-count={SEARCHED_COMMITS}", "--no-merges", "--no-show-signature", "HEAD")
    log = git.raw(
        "log", *fields, *bounds, "--", "." if subfolder == "." else f":(literal){subfolder}"
    )
    # By message, since a fix may have been picked onto a branch that was later merged.
    found: dict[str, PastCommit] = {}
    for head, *rest in (entry.split("\x02") for entry in log.split("\x01")):
        ids = head.split()
        if len(ids) != 2 or len(rest) != 2:
            continue
        message = clip(clean(_TRAILER.sub("", rest[0])).strip(), _LONGEST_MESSAGE)
        files = [name.lstrip("\n") for name in rest[1].split("\0") if name.strip()]
        files = [name for name in files if not name.startswith(".")]
        code = [name for name in files if not (is_test(name) or name.endswith(_NOT_CODE))]
        has_tests = any(is_test(name) or name.endswith(_SELF_TESTING) for name in files)
        if code and has_tests and message and len(files) <= _MOST_FILES:
            found.setdefault(message, PastCommit(ids[0], ids[1], message))
    return list(found.values())


@dataclass(frozen=True)
class Grader:
    git: Git
    checks: Checks
    check: Check

    async def is_a_fix(self, commit: PastCommit) -> bool:
        """Whether a test of the commit's passes on its code, and fails twice on its parent's."""
        split = await asyncio.to_thread(SplitChange, self.git, commit.parent, commit.id, self.check)
        before = await asyncio.to_thread(split.old_code_with_tests)
        trees = await asyncio.to_thread(
            lambda: [*map(self.git.tree_of, (commit.parent, commit.id))]
        )
        if before in trees or not (wanted := await self._passing(commit)):
            return False
        first = await self.checks.result(self.check, before)
        if not first.has_ended or not (failing := wanted - first.named("passed")):
            return False
        again = await self.checks.result(self.check, before, "none")
        return bool(failing - again.named("passed"))

    async def solves(self, commit: PastCommit, snapshot: str) -> bool:
        """Whether its code passes every test that the commit's does, as the commit has them."""
        split = await asyncio.to_thread(SplitChange, self.git, commit.id, snapshot, self.check)
        tree = await asyncio.to_thread(split.code_with_old_tests)
        wanted, ran = await self._passing(commit), await self.checks.result(self.check, tree)
        if not wanted:
            raise CouncilError(f"The tests of {commit.id[:7]} no longer run, so nothing is graded.")
        if 0 < len(_missing(wanted, ran) - {WHOLE}) <= _FEW:
            ran = await self.checks.result(self.check, tree, "none")
        return not _missing(wanted, ran)

    async def _passing(self, commit: PastCommit) -> set[str]:
        ran = await self.checks.result(self.check, commit.id)
        return set() if ran.evidence.cannot_run else ran.named("passed")


def _missing(wanted: set[str], ran: CheckRun) -> set[str]:
    return wanted - ran.named("passed")
