"""`bash`."""

import re

from pydantic import Field

from council_tui.core.agents.agent import ToolOutcome
from council_tui.core.agents.builtin.tools.base import Arguments, Tool, ToolContext
from council_tui.core.domain.sandbox_grants import advice_to_expert, withheld_things

_DEFAULT_SECONDS = 120
_LONGEST_SECONDS = 1800
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


class _Bash(Arguments):
    command: str = Field(min_length=1, max_length=100_000)
    timeout: float = Field(default=_DEFAULT_SECONDS, gt=0, description="seconds")


async def _bash(context: ToolContext, args: _Bash) -> ToolOutcome:
    assert context.shell
    limit = min(args.timeout, _LONGEST_SECONDS)
    ended = await context.shell.run(args.command, limit, context.on_output, context.grants)
    notes = [f"The command {ended.stopped}." if ended.stopped else f"exit code {ended.exit_code}"]
    if ended.lingers:
        goes_on = f" To see what it prints, read {ended.log}" if ended.log else ""
        notes.append(f"Something is still running, until you kill it or finish.{goes_on}")
    elif ended.log:
        notes.append(f"To see the rest, read or grep {ended.log}")
    # Whatever the exit code, which a pipe to `tail` hides.
    advice = context.shell.is_confined and advice_to_expert(
        ended.output, online=context.grants.network
    )
    if ended.wants:
        asks = " or ".join(f'"{each}"' for each in ended.wants)
        lacking = f"The sandbox withholds {withheld_things(ended.wants)}."
        notes.append(f"{lacking} If the task needs that, call request_tool for {asks}.")
    said = "".join(f"\n[{note}]" for note in (*notes, ended.notice, advice) if note)
    output = _COLOURS.sub("", ended.output)
    return ToolOutcome(f"{output.rstrip()}{said}".lstrip("\n"), ok=ended.exit_code == 0)


BASH = Tool("bash", "Run a shell command in the project folder.", _Bash, _bash)
