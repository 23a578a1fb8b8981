"""`find`, which skips what git ignores, and what it shares with `grep`."""

import asyncio
import re
from fnmatch import fnmatchcase

from pydantic import Field

from council_tui.core.agents.agent import ToolOutcome
from council_tui.core.agents.builtin.tools.base import Arguments, Tool, ToolContext
from council_tui.core.agents.file_access import FileAccess, ToolError

MATCHES = 200
MORE = "[More match. Narrow the search.]"


class _Find(Arguments):
    pattern: str = Field(min_length=1, max_length=500)
    path: str = "."


def _find(files: FileAccess, args: _Find) -> ToolOutcome:
    folder = files.readable(args.path)
    if not folder.is_dir():
        raise ToolError(f"{files.name(folder)} is not a folder.")
    patterns = set()
    for glob in alternatives(args.pattern):
        pattern = glob if any(sign in glob for sign in "*?[") else f"*{glob}*"
        # `*` crosses folders here, so `**/` only has to be able to match nothing as well.
        patterns |= {pattern, pattern.replace("**/", ""), f"*/{pattern}"}
    names = [n for n in files.listed(folder) if any(fnmatchcase(n, each) for each in patterns)]
    found = [files.name(folder / name) for name in names if (folder / name).exists()]
    return ToolOutcome(
        "\n".join(found[:MATCHES] + [MORE] * (len(found) > MATCHES)) or "No files match."
    )


def alternatives(glob: str) -> list[str]:
    """`*.{ts,tsx}` as two patterns: models write braces, which neither git nor fnmatch reads."""
    glob = glob.removeprefix("./")
    if braces := re.fullmatch(r"(.*?)\{([^{}]*,[^{}]*)\}(.*)", glob):
        return [braces[1] + each + braces[3] for each in braces[2].split(",")]
    return [glob]


async def _run_find(context: ToolContext, args: _Find) -> ToolOutcome:
    return await asyncio.to_thread(_find, context.files, args)


FIND = Tool("find", "Find files by a name pattern such as *.py.", _Find, _run_find)
