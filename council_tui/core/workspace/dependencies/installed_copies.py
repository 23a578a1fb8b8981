"""Copies of the project's own code among its dependencies, which tests may load in its place."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from council_tui.core.domain.errors import ConfigError
from council_tui.core.store.files import read_object
from council_tui.core.workspace.side_folder import SideFolder, mark_deleted


def refresh_installed_copies(checkout: Path, worktree: Path, changed: Sequence[str]) -> None:
    """Give them the `changed` files, in a worktree where no command has run yet. It blocks."""
    side = SideFolder(worktree)
    borrowing = side.borrowing()
    for item in (each for each in borrowing.items if each.is_folder and changed):
        is_overlaid = item.path in borrowing.overlaid
        top = side.layer(item.path) / "upper" if is_overlaid else worktree / item.path
        for source, installed in _copies_in(checkout / item.path, checkout):
            for name in (Path(each) for each in changed if Path(each).is_relative_to(source)):
                inner, file = installed / name.relative_to(source), worktree / name
                (copy := top / inner).parent.mkdir(parents=True, exist_ok=True)
                if copy.parent.resolve() != copy.parent or copy.is_dir():
                    continue
                copy.unlink(missing_ok=True)
                if file.is_file() and file.resolve() == file:
                    shutil.copy(file, copy)
                elif is_overlaid:
                    mark_deleted(copy)


def _copies_in(folder: Path, checkout: Path) -> Iterator[tuple[Path, Path]]:
    """A source's path from the top of the checkout, and its copy's from `folder`."""
    for store in folder.glob(".pnpm/*@file+*"):
        name, _, place = (each.replace("+", "/") for each in store.name.partition("@file+"))
        # After an underscore come its peers, unless that is part of the folder's name.
        for source in {folder.parent / place, folder.parent / place.partition("_")[0]}:
            if source.is_dir() and checkout in (found := source.resolve()).parents:
                yield found.relative_to(checkout), store.relative_to(folder) / "node_modules" / name
    for record in folder.glob("lib/*/site-packages/*.dist-info/direct_url.json"):
        with suppress(ConfigError, AttributeError):
            origin, site = read_object(record), record.parent.parent
            project = Path(unquote(urlsplit(str(origin.get("url"))).path))
            if project.is_relative_to(checkout) and not origin.get("dir_info", {}).get("editable"):
                for source in (*project.glob("src/*"), *project.glob("*")):
                    if (site / source.name).exists():
                        yield source.relative_to(checkout), (site / source.name).relative_to(folder)
