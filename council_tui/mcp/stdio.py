"""Serving one host over stdio, for as long as that host lives."""

import asyncio
import os
import signal
from collections.abc import Sequence

from mcp.server.stdio import stdio_server

from council_tui.mcp.lines import RequestLines
from council_tui.mcp.server import CouncilServer


async def serve_stdio(server: CouncilServer, stop_signals: Sequence[int]) -> None:
    stopping: list[asyncio.Task[None]] = []

    async def stop(number: int) -> None:
        try:
            await server.end_work(at_once=True)
        finally:
            # The thread that reads stdin cannot be cancelled, and an ordinary exit would join it.
            signal.signal(number, signal.SIG_DFL)
            os.kill(os.getpid(), number)

    def on_signal(number: int) -> None:
        stopping.append(asyncio.create_task(stop(number)))

    for number in stop_signals:
        asyncio.get_running_loop().add_signal_handler(number, on_signal, number)
    try:
        lines = RequestLines()
        async with stdio_server(lines) as (reading, writing):
            lines.reply = writing.send
            await server.run(reading, writing, server.create_initialization_options())
    except* ConnectionError:
        pass  # The host died with a reply on its way.
    finally:
        await server.end_work(at_once=False)
