"""The least that an agent can be: httpx, a list of messages, and `read`."""

import asyncio
import gc
import json
import sys
from pathlib import Path

# As in `experts.py`.
gc.set_threshold(50_000)
sys.modules["httpx._main"] = None

PARAMETERS = {"type": "object", "properties": {"path": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "read", "parameters": PARAMETERS}}]


async def agent(client, url, model):
    messages = [{"role": "user", "content": "Read the files."}]
    body = {"model": model, "messages": messages, "tools": TOOLS, "stream": True}
    async with client:
        while True:
            text, calls = "", []
            async with client.stream("POST", f"{url}/chat/completions", json=body) as reply:
                async for line in reply.aiter_lines():
                    if line.startswith("data: {"):
                        for choice in json.loads(line[6:])["choices"]:
                            text += choice["delta"].get("content", "")
                            calls += choice["delta"].get("tool_calls", ())
            if not calls:
                return
            messages.append({"role": "assistant", "content": text, "tool_calls": calls})
            for call in calls:
                content = Path(json.loads(call["function"]["arguments"])["path"]).read_text()
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})


async def main(url, model, count):
    import httpx

    settings = {"verify": httpx.create_ssl_context(), "trust_env": False, "timeout": 60}
    clients = [httpx.AsyncClient(**settings) for _ in range(int(count))]
    await asyncio.gather(*(agent(client, url, model) for client in clients))


asyncio.run(main(*sys.argv[1:]))
print(Path("/proc/self/status").read_text())
gc.freeze()
