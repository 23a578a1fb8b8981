"""Telling a change's tests from its code, and putting one version of each together.

Every call blocks.
"""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property

from council_tui.core.checks import embedded_tests, settings_parts
from council_tui.core.checks.choose_command import Check
from council_tui.core.checks.scripts import scripts_among
from council_tui.core.domain.diffs import FileDiff, is_test
from council_tui.core.store.bounded_read import MIB, TYPED_MIB
from council_tui.core.workspace.git.command import Git

ABSENT = "000000"
_SETUP = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|sitecustomize\.py|\.coveragerc"
    r"|(jest|vitest|playwright|cypress|karma)\.(config|conf|setup|workspace)\.\w+|\.mocharc[.\w]*"
    r"|phpunit\.xml(\.dist)?|\.rspec|\.npmrc|\.cargo/config(\.toml)?|nextest\.toml"
    # These would be imported in place of the test runner.
    r"|pytest\.py|unittest\.py)$"
)
# A script also runs the project's own programs, so those that it calls count only by such a name.
_CHECKING_NAME = re.compile(r"(^|[/_.-])(run)?(tests?|checks?|ci|lint|verify|specs?)\b[^/]*$")
_MOST_SCRIPTS = 20


class SplitChange:
    """The files in which `tree` differs from `base`."""

    def __init__(self, git: Git, base: str, tree: str, check: Check | None) -> None:
        self._git, self._base, self._tree, self._check = git, base, tree, check
        self.files = git.changed_files(base, tree)

    @cached_property
    def setup(self) -> list[FileDiff]:
        """Those that say how tests run: their configuration, and the check's scripts."""
        return [file for file in self.files if self._is_all_setup(file) or self._has_setup(file)]

    @property
    def new_modules(self) -> set[str]:
        """Rust's, by name."""
        added = (file.path for file in self.files if file.status == "added")
        paths = (path for path in added if path.endswith(".rs") and not is_test(path))
        return {path.removesuffix(".rs").removesuffix("/mod").rpartition("/")[2] for path in paths}

    def code_with_old_tests(self) -> str:
        """The tree's code, under the base's tests and their setup."""
        return self._mixed(self._tree, [self._entry(file, old_tests=True) for file in self.files])

    def old_code_with_tests(self) -> str:
        """The base's code, under the tree's tests and their setup."""
        return self._mixed(self._base, [self._entry(file, old_tests=False) for file in self.files])

    def texts(self, file: FileDiff) -> tuple[str, str] | None:
        """Its old and new text. None if one is too large."""
        old, new = (
            self._text(file.old_mode, file.old_blob),
            self._text(file.new_mode, file.new_blob),
        )
        return None if old is None or new is None else (old, new)

    def _mixed(self, code: str, entries: list[tuple[str, str, str] | None]) -> str:
        if not (changed := list(filter(None, entries))):
            return self._git.tree_of(code)
        with self._git.scratch_index(code) as scratch:
            scratch.set_entries(changed)
            return scratch("write-tree")

    def _entry(self, file: FileDiff, *, old_tests: bool) -> tuple[str, str, str] | None:
        """What the file becomes. None if it stays as the code has it."""
        path, old, new = file.path, (file.old_mode, file.old_blob), (file.new_mode, file.new_blob)
        tests, code = (old, new) if old_tests else (new, old)
        is_settings = settings_parts.has_a_test_part(path)
        if is_test(path) or self._is_all_setup(file):
            return (*tests, path)
        is_new_module = old_tests and file.status == "added" and path.endswith(".rs")
        is_mixed = is_settings or embedded_tests.can_hold_tests(path)
        if not (is_new_module or (is_mixed and file.status == "modified")):
            return None
        if (texts := self.texts(file)) is None:
            return (*tests, path) if is_settings else None
        tests_text, code_text = texts if old_tests else texts[::-1]
        mix = settings_parts.with_test_part if is_settings else embedded_tests.with_embedded_tests
        if (mixed := mix(path, code_text, tests_text)) == code_text:
            return None
        return code[0], self._git("hash-object", "-w", "--no-filters", "--stdin", stdin=mixed), path

    def _is_all_setup(self, file: FileDiff) -> bool:
        # A package of the project's may well have a module with a runner's name.
        is_ours = file.status == "modified" and file.path.endswith(("/pytest.py", "/unittest.py"))
        return file.path in self._scripts or bool(_SETUP.search(file.path) and not is_ours)

    def _has_setup(self, file: FileDiff) -> bool:
        """What cannot be read cannot be cleared."""
        if not settings_parts.has_a_test_part(file.path):
            return False
        with suppress(*settings_parts.UNREADABLE):
            if texts := self.texts(file):
                old, new = (settings_parts.settings_for_tests(file.path, text) for text in texts)
                return old != new
        return True

    def _text(self, mode: str, blob: str) -> str | None:
        return "" if mode == ABSENT else self._git.at_most(TYPED_MIB * MIB, "cat-file", "-p", blob)

    @cached_property
    def _scripts(self) -> set[str]:
        if (check := self._check) is None:
            return set()
        changed = {file.path for file in self.files}

        def among(paths: Collection[str], command: str) -> set[str]:
            def is_tracked(path: str) -> bool:
                return path in changed or self._git.resolve(f"{self._tree}:{path}") is not None

            return scripts_among(paths, command, check.subfolder, is_tracked)

        found = among(changed, str(check))
        named = {
            path for path in changed - found if _CHECKING_NAME.search(path) and not is_test(path)
        }
        if named:
            tracked = self._git.names("ls-tree", "-r", "-z", "--name-only", self._base)
            for command in self._commands_in(among(tracked, str(check)), check.subfolder):
                found |= among(named, command)
        return found

    def _commands_in(self, scripts: Collection[str], subfolder: str) -> Iterator[str]:
        """Those of the base's package.json, shell scripts and recipes."""
        manifest = f"{subfolder}/package.json".removeprefix("./")
        for path in [manifest, *sorted(scripts)[:_MOST_SCRIPTS]]:
            blob = self._git.resolve(f"{self._base}:{path}")
            text = (self._text("", blob) or "") if blob else ""
            with suppress(*settings_parts.UNREADABLE):
                if path == manifest:
                    data = json.loads(text.removeprefix("\ufeff"))
                    yield from map(str, data.get("scripts", {}).values())
                else:
                    yield re.sub(r"(?m)^\t[@-]+", "", text)
