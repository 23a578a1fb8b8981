"""Which repository a workspace's records belong to, wherever its folder is now.

Every command comes through here, so it runs no git and builds no schema.
"""

import json
import os
import re
import secrets
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from council_tui.core.store.files import make_folder, write_atomically
from council_tui.core.store.paths import Paths

RECORD = "repository.json"
# In the repository's git folder, where a clone does not get it.
_TOKEN = "council-id"


@dataclass(frozen=True)
class Identity:
    top: str
    token: str
    # A copy has the token too, but a folder keeps its inode only when it is moved.
    device: int
    inodes: list[int]

    def has_moved_to(self, top: Path) -> bool:
        if token_of(top) != self.token or str(top) == self.top:
            return False
        here, old = top.stat(), Path(self.top)
        is_left = token_of(old) != self.token
        if here.st_ino in self.inodes:
            return is_left or old.stat().st_ino != here.st_ino
        # A move to another disk is a copy whose original has gone.
        return is_left and here.st_dev != self.device


def git_folder(top: Path) -> Path:
    with suppress(OSError):
        return top / os.fsdecode((top / ".git").read_bytes()).removeprefix("gitdir: ").rstrip("\n")
    return top / ".git"


def token_of(top: Path) -> str | None:
    with suppress(OSError, ValueError):
        token = (git_folder(top) / _TOKEN).read_text().strip()
        return token if re.fullmatch(r"[0-9a-f]{32}", token) else None
    return None


def identity_in(home: Path) -> Identity | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        saved = json.loads((home / RECORD).read_bytes())
        return Identity(saved["top"], saved["token"], saved["device"], list(saved["inodes"]))
    return None


def note_identity(paths: Paths) -> None:
    """Failing to costs only that the records would not follow a move."""
    with suppress(OSError):
        if not (token := token_of(paths.top)):
            draft = git_folder(paths.top) / f"{_TOKEN}.{secrets.token_hex(4)}"
            write_atomically(draft, f"{secrets.token_hex(16)}\n", sync=True)
            try:
                # Of two processes, the first wins.
                with suppress(FileExistsError):
                    os.link(draft, draft.with_name(_TOKEN))
            finally:
                draft.unlink()
            if not (token := token_of(paths.top)):
                return
        known, here = identity_in(paths.workspace_data), paths.top.stat()
        # One that has been restored from a backup has a new inode at its old path.
        earlier = [each for each in known.inodes if each != here.st_ino] if known else []
        now = Identity(str(paths.top), token, here.st_dev, [*earlier[-9:], here.st_ino])
        if now != known:
            make_folder(paths.workspace_data)
            write_atomically(
                paths.workspace_data / RECORD, json.dumps(asdict(now)) + "\n", sync=True
            )


def saved_run_ids(top: Path) -> set[str]:
    """The runs whose work the repository holds. A clone has none."""
    folder, ids = git_folder(top), set[str]()
    with suppress(OSError):
        folder /= os.fsdecode((folder / "commondir").read_bytes()).strip()
    with suppress(OSError):
        ids.update(each.name for each in (folder / "refs/council").iterdir() if each.is_file())
    with suppress(OSError):
        packed = os.fsdecode((folder / "packed-refs").read_bytes())
        ids.update(re.findall(r" refs/council/([\w-]+)$", packed, re.MULTILINE))
    return ids
