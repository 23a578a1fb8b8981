"""Collecting each test's result from one command, without changing what the command does."""

import json
import os
import re
import shlex
import shutil
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from council_tui.core.checks.per_test import junit, printed
from council_tui.core.checks.per_test.reported import Reported
from council_tui.core.domain.check_runs import NamedResult
from council_tui.core.domain.text import clean, keep_ends, one_line
from council_tui.core.store.bounded_read import MIB
from council_tui.core.store.environment import home_folder
from council_tui.core.workspace.command_variables import STARTUP, with_startup
from council_tui.core.workspace.exact_paths import head_of
from council_tui.core.workspace.git.command import Git

_MOST_BYTES, _OUTPUT_BYTES, _OUTPUTS_KEPT = 64 * MIB, 1500, 200
# What a listener keeps of one test's output, less a margin for how Node counts characters.
_CUT_AT = 3500
_SETS_PYTHON_PATH = re.compile(r"(?<![\w-])PYTHONPATH=(?=[^\s;&|])")
_CARGO_TEST = re.compile(r"\bcargo (\+\S+ )?test\b")
# Node leaves such a folder out of a project's coverage.
_NODE_LISTENER = Path("node_modules/council_results.cjs")
_ADDRESS = re.compile(r"0x[0-9a-f]{8,}")
_NAMESAKE = re.compile(r" #\d+$")


class Collector:
    """For one command. `git` is at the top of its files, which it sees at `shown_top`."""

    def __init__(self, git: Git, shown_top: Path, folder: Path, shown_folder: Path) -> None:
        self._git, self._shown_top = git, shown_top
        self._folder, self._shown_folder = folder, shown_folder
        self._printed_tests, self._made_go_verbose, self._since = 0, False, 0
        self._keeps_going, self._spared = False, set[str]()

    def begin(self, only: Collection[str], *, keeps_going: bool) -> None:
        """The two are as in `Check`. It blocks."""
        (self._folder / _NODE_LISTENER).parent.mkdir(parents=True)
        shutil.copyfile(STARTUP / _NODE_LISTENER.name, self._folder / _NODE_LISTENER)
        self._keeps_going = keeps_going
        if keeps_going:
            (self._folder / "keep-going").touch()
        self._since = self._folder.stat().st_mtime_ns
        if only:
            names = sorted({*only, *(_NAMESAKE.sub("", name) for name in only)})
            (self._folder / "only.json").write_text(json.dumps(names), "utf-8")

    def command(self, command: str | Sequence[str]) -> str | Sequence[str]:
        """One that sets PYTHONPATH itself would otherwise drop Council's folder from it."""
        first = f"{STARTUP}{os.pathsep}"
        line = command if isinstance(command, str) else shlex.join(command)
        if shlex.quote(first) == first:
            line = _SETS_PYTHON_PATH.sub(lambda found: found[0] + first, line)
        if self._keeps_going and "--no-fail-fast" not in line:
            line = _CARGO_TEST.sub(r"\g<0> --no-fail-fast", line)
        return line if isinstance(command, str) else shlex.split(line)

    def accounts_for_a_failure(self, tests: Mapping[str, NamedResult]) -> bool:
        """Whether a failing test can be why the command failed."""
        failed = (name for name, each in tests.items() if each.status == "failed")
        return any(name not in self._spared for name in failed)

    def variables(self, given: Mapping[str, str], command: str) -> dict[str, str]:
        """It blocks."""
        go_flags = given.get("GOFLAGS") or _saved_go_flags(self._git.environ)
        self._made_go_verbose = not re.search(r"-(test\.)?v\b", f"{go_flags} {command}")
        hook = json.dumps(str(self._shown_folder / _NODE_LISTENER), ensure_ascii=False)
        return {
            "COUNCIL_TEST_RESULTS": str(self._shown_folder),
            "COUNCIL_TEST_TOP": str(self._shown_top),
            "PYTHONPATH": with_startup(given.get("PYTHONPATH", "")),
            "NODE_OPTIONS": f"{given.get('NODE_OPTIONS', '')} --require {hook}".strip(),
            # Only `go test` knows this spelling. With `-json`, a failing `go vet` exits with 0.
            "GOFLAGS": f"{go_flags} -test.v".strip(),
        }

    def note_output(self, text: str) -> None:
        self._printed_tests += printed.count_in(text)

    def count(self) -> int:
        """How many tests have ended so far. It blocks."""
        return self._printed_tests + self._lines().count(b"\n")

    def was_in_the_way(self, output: str) -> bool:
        """Of a command that failed: whether it may have been over what Council added. It blocks."""
        names = "council_results", "council_pytest", "-test.v"
        return any(name in output for name in names) and not self._lines()

    def without_traces(self, output: str) -> str:
        """As the command would have printed it."""
        if (place := f"{self._folder.name}{os.sep}report-") in output:
            output = "".join(line for line in output.splitlines(True) if place not in line)
        return printed.as_quiet_go(output) if self._made_go_verbose else output

    def results(self, whole_output: str, also_in: Iterable[Path]) -> dict[str, NamedResult]:
        """`also_in` are folders apart from its files that may hold a report. It blocks."""
        found = [*self._from_hooks(), *printed.results_in(clean(whole_output))]
        # A project's tests may write such files as samples, so they count only on their own.
        found = found or junit.results_since(self._git, also_in, self._since)
        tests, seen, outputs = dict[str, NamedResult](), Counter[str](), 0
        for each in found:
            name = one_line(_ADDRESS.sub("0x", self._plain(each.name)), 300)
            seen[name] += 1
            name = name if seen[name] == 1 else f"{name} #{seen[name]}"
            self._spared |= {name} if each.is_spared else set()
            outputs += each.status == "failed"
            has_output = each.status == "failed" and outputs <= _OUTPUTS_KEPT
            output = clean(self._plain(each.output)).strip() if has_output else ""
            tests[name] = NamedResult(
                status=each.status, output=keep_ends(output, _OUTPUT_BYTES)[0] or None
            )
        return tests

    def _plain(self, text: str) -> str:
        """With no key, and nothing that differs from one worktree to the next."""
        return self._git.guard.redact(text).replace(f"{self._shown_top}{os.sep}", "")

    def _lines(self) -> bytes:
        path = self._folder / "results.jsonl"
        with suppress(OSError):
            return head_of(path, min(path.lstat().st_size, _MOST_BYTES))
        return b""

    def _from_hooks(self) -> Iterator[Reported]:
        lines = self._lines()
        # Of a part of the results, the rest would seem to have gone.
        for line in lines.splitlines() if len(lines) < _MOST_BYTES else ():
            with suppress(ValidationError, ValueError, RecursionError):
                each = Reported.model_validate(json.loads(line))
                if len(each.output) >= _CUT_AT:
                    # The listener may have cut a key in two, which redaction would then miss.
                    each.output = each.output.partition("\n")[2].rpartition("\n")[0]
                yield each


def _saved_go_flags(environ: Mapping[str, str]) -> str:
    """Those of `go env -w`, which the variable would displace."""
    home = home_folder(environ)
    for folder in (environ.get("XDG_CONFIG_HOME") or ".config", "Library/Application Support"):
        saved = head_of(Path(home, folder, "go/env").resolve(), MIB).decode(errors="replace")
        if found := re.search(r"^GOFLAGS=(.*)", saved, re.MULTILINE):
            return found[1]
    return ""
