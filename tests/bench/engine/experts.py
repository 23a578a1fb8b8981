"""Experts through the library."""

import asyncio
import gc
import sys
from pathlib import Path

# As the `council` command sets its process up.
gc.set_threshold(50_000)
sys.modules["httpx._main"] = None


async def main(role, model, count):
    from council_tui.core import Assignment, Council

    task = Assignment(role=role, task="Read the files.", model=f"bench/{model}")
    async with Council() as council:
        handles = await asyncio.gather(*(council.delegate(task) for _ in range(int(count))))
        for result in await asyncio.gather(*handles):
            assert result.status == "success", result.summary


asyncio.run(main(*sys.argv[1:]))
print(Path("/proc/self/status").read_text())
gc.freeze()
