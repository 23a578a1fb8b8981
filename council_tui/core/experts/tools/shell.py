"""`bash`."""

from pydantic import Field

from council_tui.core.domain.keys import without_credentials
from council_tui.core.domain.sandboxing import advice_to_expert
from council_tui.core.experts.tools.base import Arguments, Outcome, Site, Tool

_DEFAULT_SECONDS = 120
_LONGEST_SECONDS = 1800


class _Bash(Arguments):
    command: str = Field(min_length=1, max_length=100_000)
    timeout: float = Field(default=_DEFAULT_SECONDS, gt=0, description="seconds")


async def _bash(site: Site, args: _Bash) -> Outcome:
    limit = min(args.timeout, _LONGEST_SECONDS)
    launcher, cell = site.repository.launcher, site.cell
    variables = without_credentials(launcher.environment()) if cell else None
    ended = await launcher.run(
        args.command, site.files.cwd, limit, site.on_output, environment=variables, cell=cell
    )
    how = f"The command {ended.stopped}." if ended.stopped else f"exit code {ended.exit_code}"
    # Whatever the exit code, which a pipe to `tail` hides.
    if advice := cell and advice_to_expert(ended.output, online=cell.bounds.network):
        how += f"]\n[{advice}"
    return Outcome(f"{ended.output.rstrip()}\n[{how}]".lstrip("\n"), ok=ended.exit_code == 0)


BASH = Tool("bash", "Run a shell command in the project folder.", _Bash, _bash)
