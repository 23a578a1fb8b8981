"""`grep` and `find`. Both skip what git ignores."""

import asyncio
import re
from fnmatch import fnmatchcase

from pydantic import Field

from council_tui.core.domain.text import clip
from council_tui.core.experts.tools.base import Arguments, Outcome, Site, Tool
from council_tui.core.experts.tools.confinement import SECRET_NAMES, Confinement, ToolError

_MATCHES = 200
_GREP_SECONDS = 60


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
    place = files.name(target)
    if args.glob and target.is_dir():
        escaped = "".join(f"\\{c}" if c in "*?[\\" else c for c in place)
        scopes = [f":(glob){escaped}/**/{glob}" for glob in _alternatives(args.glob)]
    else:
        scopes = [f":(literal){place}"]
    if not files.in_git:
        scopes += [f":(exclude,glob,icase)**/{name}" for name in SECRET_NAMES]
    source = "--untracked" if files.in_git else "--no-index"
    # Models write Perl-style patterns, but not every git is built to read them.
    for syntax in ("--perl-regexp", "--extended-regexp"):
        options = (source, syntax, "-I", "-n", "--no-column", "--no-color", "--no-full-name")
        settings = ("-c", "core.quotePath=false", "-c", "submodule.recurse=false")
        command = ("git", *settings, "grep", *options, "-e", args.pattern, "--", *scopes)
        ended = await site.repository.launcher.run(command, files.cwd, _GREP_SECONDS)
        if "USE_LIBPCRE" not in ended.output:
            break
    if ended.exit_code == 1:
        return Outcome("No matches.")
    if ended.exit_code != 0:
        raise ToolError(f"The search {ended.stopped or 'failed'}. {clip(ended.output, 500)}")
    return _limited([clip(line, 300) for line in ended.output.rstrip("\n").split("\n")])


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


def _limited(lines: list[str]) -> Outcome:
    more = ["[More match. Narrow the search.]"] if len(lines) > _MATCHES else []
    return Outcome("\n".join(lines[:_MATCHES] + more))


async def _run_find(site: Site, args: _Find) -> Outcome:
    return await asyncio.to_thread(_find, site.files, args)


GREP = Tool("grep", "Search file contents for a regular expression.", _Grep, _grep)
FIND = Tool("find", "Find files by a name pattern such as *.py.", _Find, _run_find)
