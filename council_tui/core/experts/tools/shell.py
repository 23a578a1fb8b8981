"""`bash`."""

from pydantic import Field

from council_tui.core.experts.tools.base import Arguments, Outcome, Site, Tool

_DEFAULT_SECONDS = 120
_LONGEST_SECONDS = 1800


class _Bash(Arguments):
    command: str = Field(min_length=1, max_length=100_000)
    timeout: float = Field(default=_DEFAULT_SECONDS, gt=0, description="seconds")


async def _bash(site: Site, args: _Bash) -> Outcome:
    limit = min(args.timeout, _LONGEST_SECONDS)
    ended = await site.repository.launcher.run(args.command, site.files.cwd, limit, site.on_output)
    how = f"The command {ended.stopped}." if ended.stopped else f"exit code {ended.exit_code}"
    return Outcome(f"{ended.output.rstrip()}\n[{how}]".lstrip("\n"), ok=ended.exit_code == 0)


BASH = Tool("bash", "Run a shell command in the project folder.", _Bash, _bash)
