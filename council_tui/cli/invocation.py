"""What every command shares: the global flags, and a Council that signals can stop."""

import asyncio
import os
import shlex
import signal
import sys
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from council_tui.cli import failure, streams
from council_tui.core import Council
from council_tui.core.domain.text import clean
from council_tui.core.store.environment import expand_home, home_folder

if TYPE_CHECKING:
    from council_tui.core import Recovery

_T = TypeVar("_T")
_HANG_UP = getattr(signal, "SIGHUP", None)


@dataclass
class Invocation:
    json: bool = False
    cwd: str | None = None
    config: str | None = None
    state: str | None = None
    telemetry: str | None = None
    session_key: str = "default"

    @property
    def for_people(self) -> bool:
        return not self.json and sys.stdout.isatty()

    def council(self, host: str, roots: Sequence[Path] = (), *, detached: bool = False) -> Council:
        council = Council(
            self.cwd,
            config=self.config,
            state=self.state,
            telemetry=self.telemetry,
            session_key=self.session_key,
            host=host,
            roots=roots,
            detached=detached,
        )
        failure.redactors.append(council.redact)
        return council

    def command(self, *words: str) -> str:
        """A command to copy, which reaches the same workspace."""
        folder = self.cwd and expand_home(self.cwd, home_folder(os.environ)).resolve()
        where = ["--cwd", str(folder)] if folder else []
        return shlex.join(["council", *words, *where])

    def call(self, work: Callable[[Council], Awaitable[_T]], *, recover: bool = True) -> _T:
        """A signal aborts what `work` started, which then ends as usual, with its work saved."""
        received: list[int] = []

        async def begin(council: Council) -> _T:
            if recover:
                self._announce(await council.recover())
            return await work(council)

        async def session() -> _T:
            async with self.council("cli") as council:
                task, closing = asyncio.ensure_future(begin(council)), set[asyncio.Task[object]]()

                def interrupt(number: int) -> None:
                    received.append(number)
                    if council.owned_ids:
                        closing.add(asyncio.create_task(council.aclose(hung_up=number == _HANG_UP)))
                    elif (detached := council.detached_ids) and number != _HANG_UP:
                        stops = (
                            council.runs.abort(id, "Council was shut down.") for id in detached
                        )
                        closing.update(map(asyncio.create_task, stops))
                    elif not closing:
                        task.cancel()

                for number in stop_signals():
                    asyncio.get_running_loop().add_signal_handler(number, interrupt, number)
                return await task

        try:
            return asyncio.run(session())
        except asyncio.CancelledError:
            # A merge that has begun to land is finished first, so it may have happened.
            streams.aside(f"Interrupted. `{self.command('status')}` shows where things stand.")
            sys.exit(128 + (received[0] if received else signal.SIGINT))

    def next_commands(self, id: str, *, has_change: bool) -> str:
        """The commands that pick an interrupted execution up."""
        steps = [("diff", id)] * has_change + [("follow-up", id, "Carry on")]
        return "\n".join(f"  {self.command(*words)}" for words in steps)

    def _announce(self, recovery: "Recovery") -> None:
        for note in recovery.notes:
            streams.aside(clean(f"! {note}"))
        for run in recovery.interrupted:
            ways = self.next_commands(run.id, has_change=run.change is not None)
            streams.aside(clean(f"! {run.interruption_notice}\n{ways}"))


def stop_signals() -> list[int]:
    if sys.platform == "win32":
        return []
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])]


def completion_variable(program: str) -> str:
    """Set by a shell that wants completions. It gives the words in variables, not as arguments."""
    return f"_{program}_COMPLETE".replace("-", "_").upper()
