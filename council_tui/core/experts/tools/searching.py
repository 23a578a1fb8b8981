"""`grep` and `find`. Both skip what git ignores."""

import asyncio
import re
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import Field

from council_tui.core.domain.keys import SECRET_NAMES
from council_tui.core.domain.text import clip, gap_marker, listing
from council_tui.core.experts.tools.base import Arguments, Outcome, Site, Tool
from council_tui.core.experts.tools.confinement import Confinement, ToolError
from council_tui.core.workspace.oversized import TOO_LARGE, oversized

_MATCHES = 200
_GREP_SECONDS = 60
_GAP = gap_marker(0).partition("0")[0]


class _Grep(Arguments):
    pattern: str = Field(min_length=1, max_length=2000)
    path: str = "."
    glob: str = Field(default="", max_length=500)


class _Find(Arguments):
    pattern: str = Field(min_length=1, max_length=500)
    path: str = "."


async def _grep(site: Site, args: _Grep) -> Outcome:
    files = site.files
    target = await asyncio.to_thread(files.existing, args.path)
    if any(".." in glob.split("/") for glob in _alternatives(args.glob)):
        raise ToolError("glob only matches names under path. Give the folder as path.")
    # Git runs in the folder itself, which may be a submodule.
    folder = target if target.is_dir() else target.parent
    large = await asyncio.to_thread(_too_large, files, target, args.glob)
    if target != folder:
        if large:
            raise ToolError(f"{files.name(target)} is {TOO_LARGE}, which is too large to search.")
        source, scopes = "--no-index", [f":(literal){target.name}"]
    else:
        source = "--untracked"
        scopes = [f":(glob)**/{glob}" for glob in _alternatives(args.glob or "*")]
        if not await asyncio.to_thread(files.git_knows, folder):
            source = "--no-index"
            scopes += [f":(exclude,glob,icase)**/{name}" for name in SECRET_NAMES]
        own = (path.relative_to(folder) for path in files.hidden if folder in path.parents)
        scopes += [f":(exclude,literal){path.as_posix()}" for path in own]
        scopes += [f":(exclude,literal){name}" for name in large]
    launcher, git = site.repository.launcher, await asyncio.to_thread(files.git_in, folder)
    variables = {**launcher.environment(), **git.variables}
    # Models write Perl-style patterns, but not every git is built to read them.
    for syntax in ("--perl-regexp", "--extended-regexp"):
        options = (source, syntax, "-I", "-n", "--no-column", "--no-color", "--no-full-name")
        settings = ("-c", "core.quotePath=false", "-c", "submodule.recurse=false")
        command = ("git", *settings, "grep", *options, "-e", args.pattern, "--", *scopes)
        ended = await launcher.run(command, folder, _GREP_SECONDS, environment=variables)
        if "USE_LIBPCRE" not in ended.output:
            break
    unread = listing([files.name(folder / name) for name in large])
    note = f"\n[Not searched, being {TOO_LARGE}: {unread}]" if large else ""
    if ended.exit_code == 1:
        return Outcome(f"No matches.{note}")
    if ended.exit_code != 0:
        raise ToolError(f"The search {ended.stopped or 'failed'}. {clip(ended.output, 500)}")
    prefix = "" if folder == files.cwd else f"{files.name(folder)}/"
    # Where long output was cut, the line after the gap has lost its file's name.
    head, gap, rest = ended.output.partition(_GAP)
    lines = [line for line in (*head.split("\n"), *rest.split("\n")[2:]) if line]
    return Outcome(_limited([prefix + clip(each, 300) for each in lines], bool(gap)).text + note)


def _too_large(files: Confinement, target: Path, glob: str) -> list[str]:
    """Git reads each file whole before it searches it."""
    if not target.is_dir():
        return oversized(target.parent, [target.name])
    endings = [each.rpartition("/")[2] or "*" for each in _alternatives(glob)]
    large = oversized(target, files.listed(target))
    return [name for name in large if any(fnmatchcase(Path(name).name, e) for e in endings)]


def _find(files: Confinement, args: _Find) -> Outcome:
    folder = files.existing(args.path)
    if not folder.is_dir():
        raise ToolError(f"{files.name(folder)} is not a folder.")
    patterns = set()
    for glob in _alternatives(args.pattern):
        pattern = glob if any(sign in glob for sign in "*?[") else f"*{glob}*"
        # `*` crosses folders here, so `**/` only has to be able to match nothing as well.
        patterns |= {pattern, pattern.replace("**/", ""), f"*/{pattern}"}
    names = [n for n in files.listed(folder) if any(fnmatchcase(n, each) for each in patterns)]
    found = [files.name(folder / name) for name in names if (folder / name).exists()]
    return _limited(found) if found else Outcome("No files match.")


def _alternatives(glob: str) -> list[str]:
    """`*.{ts,tsx}` as two patterns: models write braces, which neither git nor fnmatch reads."""
    glob = glob.removeprefix("./")
    if braces := re.fullmatch(r"(.*?)\{([^{}]*,[^{}]*)\}(.*)", glob):
        return [braces[1] + each + braces[3] for each in braces[2].split(",")]
    return [glob]


def _limited(lines: list[str], more: bool = False) -> Outcome:
    note = ["[More match. Narrow the search.]"] if more or len(lines) > _MATCHES else []
    return Outcome("\n".join(lines[:_MATCHES] + note))


async def _run_find(site: Site, args: _Find) -> Outcome:
    return await asyncio.to_thread(_find, site.files, args)


GREP = Tool("grep", "Search file contents for a regular expression.", _Grep, _grep)
FIND = Tool("find", "Find files by a name pattern such as *.py.", _Find, _run_find)
