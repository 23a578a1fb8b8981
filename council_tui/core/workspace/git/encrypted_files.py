"""Files that git stores encrypted, as with git-crypt. A worktree holds them as they are stored."""

import re

from council_tui.core.domain.diffs import FileDiff
from council_tui.core.workspace.git.command import Git

_ENCRYPTS = re.compile(r"crypt|strongbox|sops|vault|\b(gpg2?|r?age|openssl)\b", re.IGNORECASE)


def encrypting_filters(git: Git) -> list[str]:
    """Going by their names and commands, since git does not know what a filter is for."""
    pattern = r"^filter\..*\.(clean|smudge|process)$"
    entries = git.attempt("config", "-z", "--get-regexp", pattern).text.split("\0")
    keys = (entry.partition("\n")[0] for entry in entries if _ENCRYPTS.search(entry))
    return sorted({key.removeprefix("filter.").rpartition(".")[0] for key in keys})


def settings_without(filters: list[str]) -> str:
    """The text of a git configuration file that switches them off."""
    quoted = (name.replace("\\", "\\\\").replace('"', '\\"') for name in filters)
    return "".join(
        f'[filter "{name}"]\nclean =\nsmudge =\nprocess =\nrequired = false\n'
        f'[diff "{name}"]\ntextconv = cat\n'
        for name in quoted
    )


def encrypted_among(git: Git, paths: list[str]) -> set[str]:
    filters, asked = encrypting_filters(git), "".join(f"{path}\0" for path in paths)
    fields = git.raw("check-attr", "-z", "--stdin", "filter", stdin=asked).split("\0")
    return {path for path, name in zip(fields[::3], fields[2::3], strict=False) if name in filters}


def stored_in_the_clear(worktree: Git, changed: list[FileDiff]) -> list[FileDiff]:
    """What was written where the repository wants encryption. A file that only moved is not."""
    if not (changed and worktree.side_settings):
        return []
    moved = {file.old_blob for file in changed}
    written = [file for file in changed if file.status != "deleted" and file.new_blob not in moved]
    encrypted = encrypted_among(worktree, [file.path for file in written])
    return [file for file in written if file.path in encrypted]
