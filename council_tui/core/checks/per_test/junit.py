"""Each test's result, from the JUnit XML that a command has written. Every call blocks."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from council_tui.core.checks.per_test.reported import Reported
from council_tui.core.store.bounded_read import MIB
from council_tui.core.workspace.exact_paths import entries_in, head_of
from council_tui.core.workspace.git.command import Git

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_MOST_ENTRIES, _MOST_BYTES = 300_000, 64 * MIB
_PASSED_OVER = (".git", "node_modules", "site-packages")


def results_since(git: Git, also_in: Iterable[Path], since_ns: int) -> list[Reported]:
    """From the untracked files in `git`'s folder, and any in the other folders."""
    entries = chain.from_iterable(entries_in(each, _PASSED_OVER) for each in (git.cwd, *also_in))
    paths = sorted(Path(e.path) for e in islice(entries, _MOST_ENTRIES) if _is_new(e, since_ns))
    listed = git.attempt("ls-files", "-z", "--", "*.xml").text.split("\0") if paths else []
    tracked, found, room = {git.cwd / name for name in listed}, list[Reported](), _MOST_BYTES
    for path in (path for path in paths if path not in tracked):
        if b"<testsuite" in head_of(path, 4096):
            if (room := room - (size := path.lstat().st_size)) < 0:
                return []
            found += results_in(head_of(path, size))
    return found


def results_in(data: bytes) -> list[Reported]:
    from xml.etree import ElementTree

    # No report has entities, and they can expand without bound.
    with suppress(ElementTree.ParseError, ValueError, LookupError):
        return [] if b"<!ENTITY" in data else list(_cases(ElementTree.fromstring(data)))
    return []


def _is_new(entry: os.DirEntry[str], since_ns: int) -> bool:
    with suppress(OSError):
        is_xml = entry.name.lower().endswith(".xml")
        return is_xml and entry.stat(follow_symlinks=False).st_mtime_ns >= since_ns
    return False


def _cases(root: "Element") -> Iterator[Reported]:
    for suite in root.iter():
        for case in suite.findall("testcase"):
            place = case.get("classname") or suite.get("name")
            name = "::".join(filter(None, [place, case.get("name")]))
            if faults := [*case.findall("failure"), *case.findall("error")]:
                said = (text for each in faults for text in (each.get("message"), each.text))
                yield Reported(name=name, status="failed", output="\n".join(filter(None, said)))
            else:
                is_skipped = case.find("skipped") is not None
                yield Reported(name=name, status="skipped" if is_skipped else "passed")
