"""Limits on the memory, processes and file size of a command and all that it starts."""

import asyncio
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from council_tui.core.domain.config import CommandLimits
from council_tui.core.store.bounded_read import MIB

if TYPE_CHECKING:
    import psutil

_PAUSE_SECONDS = 0.2
# With many commands at once, measuring takes at most this share of a core.
_SHARE = 0.05
_SETTING = "security.commandLimits"


def apply_in_child(limits: CommandLimits) -> Callable[[], None]:
    """What the kernel can hold by itself. It does not count root's processes."""
    import resource

    wanted = {resource.RLIMIT_FSIZE: limits.file_mib * MIB}
    with suppress(OSError, ValueError, IndexError):
        # It counts all of the user's threads, and only has to stop what outruns a `Watch`.
        running = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
        wanted[resource.RLIMIT_NPROC] = running + 8 * limits.processes

    def apply() -> None:
        for kind, most in wanted.items():
            soft = resource.getrlimit(kind)[0]
            if soft == resource.RLIM_INFINITY or most < soft:
                resource.setrlimit(kind, (most, most))

    return apply


def file_limit_in(exit_code: int | None, output: str, limits: CommandLimits) -> str | None:
    is_signal = os.name == "posix" and exit_code == 128 + signal.SIGXFSZ
    if is_signal or any(
        sign in output[-2000:] for sign in ("File too large", "File size limit", "EFBIG")
    ):
        return f"A file may have {limits.file_mib:,} MiB. {_SETTING}.fileMib raises that."
    return None


class Watch:
    """Kills the processes under `pid` when they pass a limit. With none, it does nothing."""

    def __init__(self, pid: int, limits: CommandLimits | None) -> None:
        # What they did, set before they are killed.
        self.excess: str | None = None
        self.exceeded: asyncio.Future[None] = asyncio.Future()
        self._task = asyncio.create_task(self._watch(pid, limits)) if limits else None

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    async def _watch(self, pid: int, limits: CommandLimits) -> None:
        pause = _PAUSE_SECONDS
        while self.excess is None:
            await asyncio.sleep(pause)
            began = time.monotonic()
            await asyncio.to_thread(self._look, pid, limits)
            pause = min(1.0, max(_PAUSE_SECONDS, (time.monotonic() - began) / _SHARE))
        self.exceeded.set_result(None)

    def _look(self, pid: int, limits: CommandLimits) -> None:
        import psutil

        with suppress(psutil.Error):
            family = [root := psutil.Process(pid), *root.children(recursive=True)]
            self.excess = _excess_of(family, limits)
            for process in family if self.excess else ():
                with suppress(psutil.Error):
                    process.kill()


def _excess_of(family: "list[psutil.Process]", limits: CommandLimits) -> str | None:
    import psutil

    def held(measure: Callable[[psutil.Process], int]) -> int:
        total = 0
        for process in family:
            with suppress(psutil.Error):
                total += measure(process)
        return total

    def own_share(process: psutil.Process) -> int:
        found = process.memory_full_info()
        return int(getattr(found, "pss", found.uss))

    most = limits.memory_mib * MIB if limits.memory_mib else psutil.virtual_memory().total * 3 // 4
    if len(family) > limits.processes:
        return f"was stopped at {limits.processes:,} processes; {_SETTING}.processes raises that"
    # The quick measure counts what processes share once for each.
    if held(lambda each: each.memory_info().rss) > most and held(own_share) > most:
        return f"was stopped at {most // MIB:,} MiB of memory; {_SETTING}.memoryMib raises that"
    return None
