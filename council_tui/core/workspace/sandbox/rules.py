"""Working out which paths a command may see and change. Every call blocks."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import council_tui
from council_tui.core.domain.keys import looks_secret
from council_tui.core.workspace.git import Git
from council_tui.core.workspace.sandbox import places
from council_tui.core.workspace.sandbox.bounds import Access
from council_tui.core.workspace.worktrees import submodule_folders

Rules = dict[Path, Access]


def real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def ruled(paths: Iterable[str | Path], access: Access) -> Rules:
    return {real(path): access for path in paths if os.path.exists(path)}  # noqa: PTH110


def machine_rules(environ: Mapping[str, str], needed: Iterable[Path]) -> Rules:
    """The shared folders are emptied, but for the `needed` paths and the programs in them."""
    named = filter(None, map(environ.get, ("TMPDIR", "XDG_RUNTIME_DIR")))
    shared = ruled([*places.SHARED_FOLDERS, *named], Access.SHARED)
    folders = [Path(each) for each in environ.get("PATH", "").split(os.pathsep)]
    # A program in bin needs its lib too.
    homes = [each.parent for each in folders if each.name == "bin"]
    python = Path(sys.prefix), Path(sys.base_prefix), Path(council_tui.__file__).parent
    wanted = {*needed, *folders, *homes, *python, *map(Path, places.SYSTEM_PLACES)}
    wanted = {each for each in wanted if each.is_absolute() and os.path.exists(each)}  # noqa: PTH110
    kept: Rules = {}
    # Under its given name as well, since a link on the way to it may be in an emptied folder.
    for path in sorted({*map(real, wanted), *(Path(os.path.normpath(each)) for each in wanted)}):
        nearest = next((each for each in path.parents if each in shared or each in kept), None)
        if nearest in shared and path not in shared:
            kept[path] = Access.READ
    return shared | kept


def git_rules(git: Git) -> Rules:
    """Whatever tells git what to run, since Council runs git here with no sandbox."""
    if not (git.cwd / ".git").exists():
        return {}
    common = git("rev-parse", "--path-format=absolute", "--git-common-dir")
    # An empty submodule is closed whole, or a repository could be made in it.
    inner = [each / ".git" if (each / ".git").exists() else each for each in submodule_folders(git)]
    return ruled([git.cwd / ".git", common, *inner], Access.READ)


def ignored_secrets(git: Git) -> Iterator[Path]:
    if (git.cwd / ".git").exists():
        options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
        paths = (git.cwd / name for name in git.names("ls-files", *options))
        yield from (path for path in paths if looks_secret(path.name) and path.is_file())


def pinned(rules: Rules, root: Path) -> Rules:
    """The folders that lead to a rule inside `root`. Renaming one would carry its files off."""
    inside = (path for path in rules if root in path.parents)
    leading = {each for path in inside for each in path.parents if root in each.parents}
    return {
        path: Access.WRITE
        for path in leading
        if next(each for each in (path, *path.parents) if each in rules) == root
    }
