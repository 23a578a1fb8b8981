"""`.worktreeinclude`: the ignored files that the user wants in every worktree."""

from posixpath import basename

from council_tui.core.domain.errors import WorkspaceError
from council_tui.core.store.bounded_read import MIB, TYPED_MIB
from council_tui.core.workspace import borrowing_rules
from council_tui.core.workspace.git.command import Git

_LIST = ".worktreeinclude"
_MAX_FILES, _MAX_BYTES = 10_000, 512 * MIB


def listed_files(checkout: Git, borrowed_folders: tuple[str, ...]) -> list[str]:
    """The files and links that the checkout's own list matches, and that git ignores."""
    if not (checkout.cwd / _LIST).is_file():
        return []
    if (checkout.cwd / _LIST).stat().st_size > TYPED_MIB * MIB:
        raise WorkspaceError(f"{_LIST} is larger than {TYPED_MIB} MiB. Shorten it with patterns.")
    matched = checkout.names("ls-files", "-z", "--others", "--ignored", f"--exclude-from={_LIST}")
    # What the rules keep out of a borrowed folder can still be asked for.
    wanted = (
        name
        for name in matched
        if not name.startswith(borrowed_folders) or borrowing_rules.is_private(basename(name))
    )
    asked = "".join(f"{name}\0" for name in wanted)
    ignored = checkout.attempt("check-ignore", "-z", "--stdin", stdin=asked).text.split("\0")[:-1]
    places = {name: checkout.cwd / name for name in ignored}
    names = [name for name, place in places.items() if place.is_symlink() or place.is_file()]
    if len(names) > _MAX_FILES or sum(places[n].lstat().st_size for n in names) > _MAX_BYTES:
        raise WorkspaceError(f"{_LIST} matches over {_MAX_FILES:,} files or 512 MiB. Narrow it.")
    return names
