"""What every command shares: the global flags, its Council, and how it fails."""

import asyncio
import json
import os
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from pydantic import ValidationError

from council_tui.core import Council, CouncilError
from council_tui.core.domain.record import problems
from council_tui.core.domain.text import clean

_T = TypeVar("_T")


@dataclass
class Invocation:
    json: bool = False
    cwd: str | None = None
    config: str | None = None
    state: str | None = None

    @property
    def for_people(self) -> bool:
        return not self.json and sys.stdout.isatty()

    def council(self, host: str) -> Council:
        return Council(self.cwd, config=self.config, state=self.state, host=host)

    def call(self, work: Callable[[Council], Awaitable[_T]]) -> _T:
        """A signal aborts what `work` started, which then ends as usual, with its work saved."""

        async def session() -> _T:
            async with self.council("cli") as council:
                task, closing = asyncio.ensure_future(work(council)), set[asyncio.Task[None]]()

                def interrupt() -> None:
                    if council.owned_ids:
                        closing.add(asyncio.create_task(council.aclose()))
                    else:
                        task.cancel()

                if sys.platform != "win32":
                    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                        asyncio.get_running_loop().add_signal_handler(number, interrupt)
                return await task

        return asyncio.run(session())


@contextmanager
def guarded(*, as_json: bool) -> Iterator[None]:
    """Turns a refusal into one message and exit code 1."""
    try:
        yield
        sys.stdout.flush()
    except (KeyboardInterrupt, asyncio.CancelledError):
        sys.exit(130)
    except BrokenPipeError:
        # The reader has all that it wants. Python would flush again on exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (CouncilError, ValidationError, OSError) as error:
        text = "; ".join(problems(error)) if isinstance(error, ValidationError) else str(error)
        sys.exit(json.dumps({"error": clean(text)}) if as_json else f"Error: {clean(text)}")
