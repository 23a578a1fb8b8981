"""Making a project's runs and worktrees follow its folder. Every call blocks, and is quick."""

import json
import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

from council_tui.core.store.files import lock_at, make_folder, write_atomically
from council_tui.core.store.identity import (
    RECORD,
    git_folder,
    identity_in,
    note_identity,
    saved_run_ids,
    token_of,
)
from council_tui.core.store.paths import Paths

# How many of the latest runs are looked at, in records that name no repository.
_SAMPLE = 20
_SHARED_OBJECTS = "objects/info/alternates"


def follow_the_project(paths: Paths) -> None:
    """What fails is tried again by the next command."""
    with suppress(OSError):
        known = identity_in(paths.workspace_data)
        if known and known.token == token_of(paths.top):
            note_identity(paths)
        elif paths.top.is_dir() and (
            known or _has_another_repositorys_records(paths) or _former_home(paths)
        ):
            with lock_at(paths.workspace_data.parent / ".moving.lock", timeout=60):
                _adopt_records(paths)
        elif paths.workspace_data.is_dir():
            note_identity(paths)


def moved_from(paths: Paths) -> Path | None:
    """Where the project was, if its records have yet to follow it. It writes nothing."""
    with suppress(OSError):
        known = identity_in(paths.workspace_data)
        if not (known and known.token == token_of(paths.top)) and (former := _former_home(paths)):
            return Path(former[1])
    return None


def _adopt_records(paths: Paths) -> None:
    if (known := identity_in(paths.workspace_data)) and known.token == token_of(paths.top):
        return
    if known or _has_another_repositorys_records(paths):
        # Another repository was here. Its records wait until it is opened somewhere else.
        paths.workspace_data.rename(
            paths.workspace_data.with_name(f"{paths.workspace_data.name}-{secrets.token_hex(4)}")
        )
    if former := _former_home(paths):
        home, top = former
        # Each step can be repeated, so a crash loses nothing.
        for document in home.glob("runs/*/run.json"):
            _update_run_paths(document, top, paths)
        _move_contents(home, paths.workspace_data)
        note_identity(paths)
        (home / RECORD).unlink(missing_ok=True)
        with suppress(OSError):
            home.rmdir()


def _former_home(paths: Paths) -> tuple[Path, Path] | None:
    """Where this repository's records are, and where the repository was."""
    if not (paths.top / ".git").exists() or not paths.workspace_data.parent.is_dir():
        return None
    token, ids = token_of(paths.top), sorted(saved_run_ids(paths.top))[-_SAMPLE:]
    others = [
        each for each in paths.workspace_data.parent.iterdir() if each != paths.workspace_data
    ]
    for home in others if token or ids else ():
        if known := identity_in(home):
            # It may have come back to a path at which another repository has been since.
            is_back = known.top == str(paths.top) and known.token == token
            if is_back or known.has_moved_to(paths.top):
                return home, Path(known.top)
        elif id := next((id for id in ids if os.path.lexists(home / "runs" / id)), None):
            # From before repositories had a token: the one that holds a run's work owns the run.
            top = _read(home / "runs" / id / "run.json").get("repository")
            if top and (top == str(paths.top) or id not in saved_run_ids(Path(top))):
                return home, Path(top)
    return None


def _has_another_repositorys_records(paths: Paths) -> bool:
    """Of records with no token: their changes are not in this repository, and are older."""
    latest = sorted(paths.workspace_data.glob("runs/*/run.json"))[-_SAMPLE:]
    changes = {each.parent.name: each.stat().st_mtime for each in latest if "change" in _read(each)}
    # Git writes this file when it makes a repository, and never again.
    made = git_folder(paths.top) / "description"
    if not (changes and made.exists()) or changes.keys() & saved_run_ids(paths.top):
        return False
    return made.stat().st_mtime > max(changes.values())


def _read(document: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, RecursionError):
        return found if isinstance(found := json.loads(document.read_bytes()), dict) else {}
    return {}


def _update_run_paths(document: Path, old: Path, paths: Paths) -> None:
    """As JSON, so that a record which this version cannot read keeps all that it has."""
    run = _read(document)
    if old == paths.top or run.get("repository") != str(old):
        return
    if isinstance(worktree := run.get("worktree"), str):
        _relink(Path(worktree), old, paths.top)
    with suppress(LookupError, TypeError):
        for part in (run, (run.get("result") or {}).get("executionMetadata") or {}):
            if Path(part["workspace"]).is_relative_to(old):
                part["workspace"] = str(paths.top / Path(part["workspace"]).relative_to(old))
    run["repository"] = str(paths.top)
    write_atomically(document, json.dumps(run, indent=2) + "\n", sync=True)


def _move_contents(source: Path, target: Path) -> None:
    """Work may have been done at the new path already. What both have stays as it is there."""
    make_folder(target)
    for each in source.iterdir():
        if each.name == RECORD:
            continue
        if not os.path.lexists(target / each.name):
            each.rename(target / each.name)
        elif each.is_dir():
            _move_contents(each, target / each.name)
            with suppress(OSError):
                each.rmdir()


def _relink(worktree: Path, old_top: Path, new_top: Path) -> None:
    """Not with `git worktree repair`, which would obey a `.git` that a command has rewritten."""
    # Every command loads this module, and few need the schema that this import brings.
    from council_tui.core.workspace.side_folder import SideFolder

    side, (old, new) = SideFolder(worktree).path, map(os.fsencode, (f"{old_top}/", f"{new_top}/"))
    links = [worktree / ".git", *side.glob("git-*"), *side.glob(f"git-*/{_SHARED_OBJECTS}")]
    if (worktree / ".gitmodules").exists() and not side.exists():
        # It was made when a submodule's git folder was kept in the worktree.
        links += worktree.glob(f"**/.git/{_SHARED_OBJECTS}")
    for link in links:
        with suppress(FileNotFoundError, NotADirectoryError):
            if link.is_file() and link.resolve() == link:
                text = link.read_bytes()
                prefix = b"gitdir: " if text.startswith(b"gitdir: ") else b""
                target = text.removeprefix(prefix)
                # The new folder may be inside the old one, and the link mended already.
                is_mended = new.startswith(old) and target.startswith(new)
                if target.startswith(old) and not is_mended:
                    write_atomically(link, prefix + new + target.removeprefix(old), sync=True)
