"""The repository as commands see it: its history, with no login, hook, stash or other worktree.

Each `.git` leads to a folder made for the purpose, which shares only objects with the real one.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from council_tui.core.store.bounded_read import read_bounded
from council_tui.core.workspace.git.command import Git
from council_tui.core.workspace.sandbox.toolchains import real

_USERS = re.compile(r"user\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol|quotepath)")
_REPOSITORYS = re.compile(
    r"core\.(filemode|symlinks|ignorecase|precomposeunicode|sparsecheckout\w*|abbrev)"
    r"|extensions\.objectformat|index\.sparse|remote\..*\.url"
)
_LOGIN = re.compile(r"(?<=://)[^/]*@|[?#].*")


def settings_of(git: Git) -> tuple[str, str]:
    """The text of a configuration file for the user, and of one for the repository."""
    entries = [
        each.partition("\n") for each in git.attempt("config", "-z", "--list").text.split("\0")
    ]

    def text(wanted: re.Pattern[str]) -> str:
        chosen = {key: value for key, _, value in entries if wanted.fullmatch(key)}
        return "".join(_setting(key, value or "true") for key, value in chosen.items())

    own = _setting("core.repositoryformatversion", "1") + _setting("core.bare", "false")
    # The worktree may be shown at a path that another user owns.
    return text(_USERS) + _setting("safe.directory", "*"), own + text(_USERS) + text(_REPOSITORYS)


def make_view(
    git: Git, folder: Path, shown: Callable[[Path], Path] | None, usual_ignore: Path
) -> None:
    """`shown` makes a folder of objects readable, and gives the path that commands see it at.

    Without it, they get a copy of the current commit alone.
    """
    names = ("objects", "index", "shallow", "info/exclude", "info/sparse-checkout", "HEAD")
    asked = (part for name in names for part in ("--git-path", name))
    paths = git("rev-parse", "--path-format=absolute", *asked).split("\n")
    objects, *files = (Path(each) for each in paths)
    for name in ("objects/info", "refs", "info"):
        (folder / name).mkdir(parents=True)
    for name, file in zip(names[1:], files, strict=True):
        with suppress(FileNotFoundError):
            shutil.copy2(file, folder / name)
    for shared in files[0].parent.glob("sharedindex.*"):
        shutil.copy2(shared, folder)
    named = git.attempt("config", "--path", "core.excludesFile").text.strip()
    with suppress(OSError), (folder / "info/exclude").open("ab") as exclude:
        exclude.write(b"\n" + read_bounded(git.cwd / (named or usual_ignore)))
    texts = _history(git, objects, shown) if shown else _one_commit(git, objects, folder)
    for name, text in {"config": settings_of(git)[1], **texts}.items():
        (folder / name).write_bytes(os.fsencode(text))


def _one_commit(git: Git, objects: Path, folder: Path) -> dict[str, str]:
    head = git("rev-parse", "HEAD")
    wanted = git.raw("rev-list", "--objects", "--no-object-names", "--no-walk", head)
    (own := folder / "objects/pack").mkdir()
    (folder / "objects/info/alternates").write_bytes(os.fsencode(objects))
    # Git writes a pack in its folder of objects first, and cannot move it to another disk.
    packer = replace(git, variables={**git.variables, "GIT_OBJECT_DIRECTORY": str(own.parent)})
    packer("pack-objects", "--quiet", "--window=0", str(own / "pack"), stdin=wanted)
    return {"HEAD": head, "shallow": f"{head}\n", "objects/info/alternates": ""}


def _history(git: Git, objects: Path, shown: Callable[[Path], Path]) -> dict[str, str]:
    head = git.attempt("symbolic-ref", "--quiet", "HEAD").text.strip()
    kept = ("refs/heads", "refs/tags", "refs/remotes")
    return {
        "HEAD": f"ref: {head}" if head else git("rev-parse", "HEAD"),
        "packed-refs": git.raw("for-each-ref", "--format=%(objectname) %(refname)", *kept),
        "objects/info/alternates": "".join(f"{shown(each)}\n" for each in _stores(objects)),
    }


def _stores(objects: Path, depth: int = 0) -> Iterator[Path]:
    """The folder of objects, and those that it shares."""
    yield real(objects)
    with suppress(OSError):
        for line in read_bounded(objects / "info/alternates").splitlines() if depth < 5 else ():
            if line and not line.startswith(b"#"):
                yield from _stores(objects / os.fsdecode(line), depth + 1)


def _setting(key: str, value: str) -> str:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", " ") + '"'

    section, _, rest = key.partition(".")
    inner, _, name = rest.rpartition(".")
    value = _LOGIN.sub("", value) if name == "url" else value
    return f"[{section}{f' {quoted(inner)}' if inner else ''}]\n{name} = {quoted(value)}\n"
