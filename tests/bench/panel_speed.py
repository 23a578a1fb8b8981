"""`council mcp` beside model-council-mcp, taking turns against one endpoint on loopback.

python -m tests.bench.panel_speed PATH_TO_THE_PEERS_SCRIPT
"""

import asyncio
import json
import os
import sys
import tempfile
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from statistics import median

MEMBERS, LATENCY, STARTS, CALLS = 32, 0.2, 15, 15
ANSWER = "word " * 200


class Endpoint:
    """It answers after LATENCY, as a stream of 20 pieces if asked to. It never answers "stall"."""

    def __init__(self):
        self.answered, self.stalled, self.closed_at = 0, 0, []

    async def serve(self, reader, writer):
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := (await reader.readuntil(b"\r\n\r\n")).lower():
                length = int(head.partition(b"content-length:")[2].split()[0])
                request = json.loads(await reader.readexactly(length))
                if request["messages"][-1]["content"] == "stall":
                    self.stalled += 1
                    await reader.read()
                    self.closed_at.append(time.perf_counter())
                    break
                await asyncio.sleep(LATENCY)
                self.answered += 1
                writer.write(_reply(request.get("stream")))
        writer.close()


def _reply(is_stream):
    usage = {"usage": {"prompt_tokens": 10, "completion_tokens": 200}}
    if is_stream:
        events = [{"choices": [{"delta": {"content": ANSWER[:50]}}]}] * 20
        events.append({"choices": [{"delta": {}, "finish_reason": "stop"}]} | usage)
        body = "".join(f"data: {json.dumps(each)}\n\n" for each in events) + "data: [DONE]\n\n"
    else:
        message = {"message": {"content": ANSWER}, "finish_reason": "stop"}
        body = json.dumps({"choices": [message]} | usage)
    kind = "text/event-stream" if is_stream else "application/json"
    head = f"HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ncontent-length: {len(body)}\r\n\r\n"
    return (head + body).encode()


class Session:
    """Bare JSON-RPC, so that no client library's time is counted."""

    def __init__(self, process):
        self._process, self.id, self.start_seconds = process, 0, 0
        self.pid = process.pid

    def notify(self, method, **fields):
        message = {"jsonrpc": "2.0", "method": method, **fields}
        self._process.stdin.write(json.dumps(message).encode() + b"\n")

    def send(self, method, **params):
        self.id += 1
        self.notify(method, id=self.id, params=params)

    async def call(self, method, **params):
        self.send(method, **params)
        while (reply := json.loads(await self._process.stdout.readline())).get("id") != self.id:
            pass
        return reply["result"]


@asynccontextmanager
async def started(command, environ):
    began, pipe = time.perf_counter(), asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *command, stdin=pipe, stdout=pipe, stderr=pipe, env=environ, limit=1 << 24
    )
    session, client = Session(process), {"name": "bench", "version": "1"}
    await session.call(
        "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client
    )
    session.start_seconds = time.perf_counter() - began
    session.notify("notifications/initialized")
    try:
        yield session
    finally:
        process.stdin.close()
        await process.wait()


async def overhead(session, endpoint, rounds=1):
    """Seconds a round, above the endpoint's latency."""
    before, began = endpoint.answered, time.perf_counter()
    arguments = {"prompt": "Tabs or spaces?", "rounds": rounds}
    result = await session.call("tools/call", name="ask_all", arguments=arguments)
    took = time.perf_counter() - began
    answers = result["content"][0]["text"].count(ANSWER.strip())
    assert answers == endpoint.answered - before == MEMBERS * rounds
    return took / rounds - LATENCY


async def cancellation(session, endpoint):
    """Seconds from the notification until the last upstream request is closed."""
    endpoint.stalled, endpoint.closed_at = 0, []
    session.send("tools/call", name="ask_all", arguments={"prompt": "stall"})
    while endpoint.stalled < MEMBERS:
        await asyncio.sleep(0.05)
    began = time.perf_counter()
    session.notify("notifications/cancelled", params={"requestId": session.id})
    while len(endpoint.closed_at) < MEMBERS:
        await asyncio.sleep(0.05)
    return max(endpoint.closed_at) - began


async def main(peer, folder):
    endpoint = Endpoint()
    listener = await asyncio.start_server(endpoint.serve, "127.0.0.1", 0)
    url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}/v1"
    members = [{"id": f"m{n}", "provider": "local", "model": f"model-{n}"} for n in range(MEMBERS)]
    providers = {"local": {"base_url": url, "api_key": "sk-bench-0123456789"}}
    (folder / "roster.json").write_text(json.dumps({"providers": providers, "members": members}))
    environ = {"HOME": str(folder), "PATH": os.environ["PATH"]}
    environ["COUNCIL_CONFIG"] = str(folder / "roster.json")
    commands = [str(Path(sys.executable).with_name("council")), "mcp"], [peer]
    os.chdir(folder)

    figures = {}

    def note(measure, side, seconds):
        figures.setdefault(measure, ([], []))[side].append(seconds * 1000)

    for turn in range(STARTS + 1):
        for side, command in enumerate(commands):
            async with started(command, environ) as session:
                # The first start compiles bytecode.
                if turn:
                    note("Start to initialize", side, session.start_seconds)
                if turn % 3 == 1:
                    await session.call("tools/list")
                    await asyncio.sleep(1)
                    note("Overhead, first call", side, await overhead(session, endpoint))
    async with started(commands[0], environ) as ours, started(commands[1], environ) as theirs:
        for turn in range(CALLS + 1):
            for side, session in enumerate((ours, theirs)):
                if (seconds := await overhead(session, endpoint)) and turn:
                    note("Overhead, one round", side, seconds)
                    note("Overhead, each of 3", side, await overhead(session, endpoint, 3))
                    note("Cancellation", side, await cancellation(session, endpoint))
                    await overhead(session, endpoint)
    print(f"{'Median, and worst, in ms':<26}{'Council':>14}{'The peer':>14}  Ratio")
    for measure, sides in figures.items():
        cells = "".join(f"{median(each):>7.0f} ({max(each):>4.0f})" for each in sides)
        print(f"{measure:<26}{cells}  {median(sides[0]) / median(sides[1]):.2f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(str(Path(sys.argv[1]).absolute()), Path(folder)))
