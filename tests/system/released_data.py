"""Putting the files of `released/` back on disk, as if they had been written there."""

import hashlib
import os
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.support.repos import Repo

ROUTER_KEY = "council-" + "0" * 48
_FOLDER = Path(__file__).parent / "released"
_LAST_WRITE = datetime(2026, 12, 30, 1, 9, 41, tzinfo=UTC)


def stored_files():
    """By path, with their placeholders."""
    return _split((_FOLDER / "files.txt").read_text("utf-8"))


def unpack(root, age, *, models, classifier):
    """Make `data`, `project`, `tmp` and `roster.json` in `root`, and return the project."""
    written = datetime.now(UTC) - age
    # The two hashes are computed as the released version computed them.
    values = {"workspace": _hash(root / "project")[:20]}
    values |= {"policy": _hash(root / "data" / "route-policy.json")[:12]}
    values |= {"root": root, "python": sys.executable, "uid": os.getuid(), "key": ROUTER_KEY}
    values |= {"day": written.date(), "week": f"{written:%G-W%V}"}
    values |= {"models": models, "classifier": classifier}
    text = _moved((_FOLDER / "files.txt").read_text("utf-8"), written - _LAST_WRITE)
    text = re.sub(r"\{\{(\w+)\}\}", lambda match: str(values[match[1]]), text)

    repo = Repo.create(root / "project")
    history = (_FOLDER / "repository.txt").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repo.path, input=history, check=True)
    repo.git("reset", "--hard", "--quiet")
    for name, content in _split(text).items():
        _write(root, name, content, written)
    for worktree in root.glob("tmp/*/*"):
        Repo(worktree).git("read-tree", "HEAD")
    return repo


def _split(text):
    _, *parts = re.split(r"(?m)^=== (.*)\n", text)
    return {name: content[:-1] for name, content in zip(parts[::2], parts[1::2], strict=True)}


def _hash(path):
    return hashlib.sha256(os.fsencode(path)).hexdigest()


def _moved(text, shift):
    def moment(match):
        return f"{datetime.fromisoformat(match[0]) + shift:%Y-%m-%dT%H:%M:%S.%f}Z"

    def milliseconds(match):
        return str(int(match[0]) + shift // timedelta(milliseconds=1))

    text = re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z", moment, text)
    # A worktree's name says when it was made.
    return re.sub(r"(?<=project-)\d{13}", milliseconds, text)


def _write(root, name, content, written):
    path, is_folder = root / name, name.endswith("/")
    for folder in reversed([path] * is_folder + list(path.parents)):
        if not folder.exists():
            folder.mkdir(0o700)
    if not is_folder:
        path.write_bytes(content.encode())
        path.chmod(0o600 if name.startswith("data/") else 0o644)
        os.utime(path, (written.timestamp(),) * 2)
