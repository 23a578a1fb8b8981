"""Cutting off a reply that would never end."""

from collections.abc import AsyncIterator

import httpx

from council_tui.core.providers.errors import ProviderError

_MIB = 1024 * 1024
MAX_REPLY_BYTES = 64 * _MIB
MAX_LINE_BYTES = 8 * _MIB
# Of text and reasoning: about a million tokens, which no model writes at once.
MAX_TEXT_BYTES = 4 * _MIB
# Unless the connection's own timeout is longer.
MAX_REPLY_SECONDS = 3600


def cut_off(what: str) -> ProviderError:
    return ProviderError(f"The reply went on past {what}, so it was cut off. Use another model.")


async def limit_size(reply: httpx.Response) -> None:
    """A response hook."""
    assert isinstance(reply.stream, httpx.AsyncByteStream)
    chunks: AsyncIterator[bytes] | None = None
    if "content-encoding" in reply.headers:
        # It is what the bytes unpack to that fills the memory.
        chunks = httpx.Response(200, headers=reply.headers, stream=reply.stream).aiter_bytes()
        del reply.headers["content-encoding"]
    reply.stream = _Limited(reply.stream, chunks)


class _Limited(httpx.AsyncByteStream):
    def __init__(self, stream: httpx.AsyncByteStream, chunks: AsyncIterator[bytes] | None) -> None:
        self._stream, self._chunks = stream, chunks

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = line = 0
        async for chunk in self._chunks or self._stream:
            end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
            size, line = size + len(chunk), len(chunk) + (line if end < 0 else -end)
            if size > MAX_REPLY_BYTES:
                raise cut_off(f"{MAX_REPLY_BYTES // _MIB} MiB")
            if line > MAX_LINE_BYTES:
                raise cut_off(f"{MAX_LINE_BYTES // _MIB} MiB in one line")
            yield chunk

    async def aclose(self) -> None:
        # httpx's stream and its response refer to each other, which would keep every request's
        # body, each a whole conversation, until the next collection.
        stream, self._stream, self._chunks = self._stream, httpx.ByteStream(b""), None
        await stream.aclose()
