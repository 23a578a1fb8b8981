"""An instant Chat Completions endpoint. The model `reads-N` reads N files, and then reports.

It prints its port, and a line for each conversation that ends with all its files in it.
"""

import asyncio
import json
import re
from contextlib import suppress

FILES, FILE_BYTES = 50, 2048


def text_of(number):
    lines = (f"def step_{number}_{n}(cart):\n    return cart.total * {n}\n" for n in range(99))
    return "".join(lines)[: FILE_BYTES - 1] + "\n"


def _reply(request):
    turn = len(re.findall(rb'"role": ?"tool"', request))
    if turn < int(re.search(rb'"reads-(\d+)"', request)[1]):
        arguments = json.dumps({"path": f"file_{turn % FILES}.py"})
        call = {"index": 0, "id": f"call_{turn}", "type": "function"}
        call["function"] = {"name": "read", "arguments": arguments}
        deltas = [
            {"role": "assistant", "content": "Reading the next file."},
            {"tool_calls": [call]},
        ]
    else:
        print("whole" if len(request) > turn * FILE_BYTES else "short", flush=True)
        deltas = [{"role": "assistant", "content": '{"status": "success", "summary": "Read."}'}]
    ending = {"delta": {}, "finish_reason": "tool_calls" if deltas[1:] else "stop"}
    choices = [*({"delta": each} for each in deltas), ending]
    events = [{"choices": [{"index": 0} | each]} for each in choices]
    usage = {"prompt_tokens": len(request) // 4, "completion_tokens": 20}
    events.append({"choices": [], "usage": usage})
    body = "".join(f"data: {json.dumps(each)}\n\n" for each in events) + "data: [DONE]\n\n"
    head = f"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: {len(body)}"
    return f"{head}\r\n\r\n{body}".encode()


async def _serve(reader, writer):
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while head := (await reader.readuntil(b"\r\n\r\n")).lower():
            length = int(head.partition(b"content-length:")[2].split()[0])
            writer.write(_reply(await reader.readexactly(length)))
    writer.close()


async def _main():
    server = await asyncio.start_server(_serve, "127.0.0.1", 0, backlog=256)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_main())
