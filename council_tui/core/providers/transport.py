"""One HTTP exchange with one connection."""

import json
import ssl
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import httpx
from httpx_sse import EventSource

from council_tui import __version__
from council_tui.core.domain.conversation import Conversation, Reply, TextDelta
from council_tui.core.domain.models import Usage
from council_tui.core.domain.text import encodable, one_line
from council_tui.core.providers.anthropic_messages import AnthropicMessages
from council_tui.core.providers.chat_completions import ChatCompletions
from council_tui.core.providers.errors import ProviderError, http_error
from council_tui.core.providers.roster import Connection, WireFormat, is_loopback
from council_tui.core.providers.wire import Wire

MAX_REPLY_BYTES = 64 * 1024 * 1024
_WIRES: Mapping[WireFormat, Wire] = {"openai": ChatCompletions(), "anthropic": AnthropicMessages()}


@cache
def ssl_context() -> ssl.SSLContext:
    """Building one takes 25 ms, so all clients share it."""
    return httpx.create_ssl_context()


class Transport:
    """Each conversation keeps its own: one shared pool is several times slower under load."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._wire = _WIRES[connection.format]
        headers = httpx.Headers({"user-agent": f"council/{__version__}"})
        headers.update(self._wire.headers(connection.api_key))
        headers.update(dict(connection.headers))
        route = connection.route
        try:
            self._client = httpx.AsyncClient(
                headers=headers,
                verify=ssl_context(),
                timeout=httpx.Timeout(connection.timeout, connect=min(connection.timeout, 15)),
                proxy=route.proxy,
                # A proxy elsewhere could not reach this machine's loopback.
                trust_env=route.from_environment and not is_loopback(connection.base_url),
                event_hooks={"response": [_limit_size]},
            )
        except ImportError:
            raise ProviderError(
                "A SOCKS proxy needs Council's `socks` extra. Install it."
            ) from None
        except (ValueError, httpx.InvalidURL):
            raise ProviderError(
                "A proxy variable such as HTTPS_PROXY is not a proxy URL."
            ) from None

    async def aclose(self) -> None:
        await self._client.aclose()

    async def complete(
        self, conversation: Conversation, on_text: Callable[[TextDelta], None]
    ) -> Reply:
        connection, wire = self._connection, self._wire
        body = wire.body(conversation, connection)
        content = encodable(json.dumps(body, ensure_ascii=False, separators=(",", ":"))).encode()
        url, reader = connection.base_url + wire.chat_path, wire.reader(connection.origin)
        headers = {"content-type": "application/json"}
        with self._explained():
            async with self._client.stream("POST", url, content=content, headers=headers) as reply:
                async for data in _payloads(reply):
                    for delta in reader.feed(json.loads(data)):
                        on_text(delta)
            if not reader.ended and _is_stream(reply):
                raise ProviderError("The stream disconnected mid-reply.", retryable=True)
            if not reader.ended:
                raise ValueError(reply.text)
            return _with_usage(reader.finish(), len(content))

    async def list_models(self) -> list[str]:
        with self._explained():
            url = self._connection.base_url + self._wire.models_path
            reply = await self._client.get(url)
            await _raise_for_status(reply)
            data = reply.json()
            entries = data if isinstance(data, list) else data["data"] or []
            return sorted({str(entry["id"]).removeprefix("models/") for entry in entries})

    @contextmanager
    def _explained(self) -> Iterator[None]:
        host, route = self._connection.host, self._connection.route
        try:
            yield
        except httpx.TimeoutException:
            message = f"Network timeout: {host} did not answer in time. Check that it is up."
            raise ProviderError(message, retryable=True) from None
        except (httpx.RequestError, httpx.InvalidURL) as error:
            via = f" {route}" if route.proxy else ""
            message = (
                f"Connection error with {host}{via}: {str(error).rstrip('.') or 'closed early'}. "
                "Check that the server is running and that base_url is right."
            )
            raise ProviderError(message, retryable=True) from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise ProviderError(
                f"{host} sent a reply that is not in the {self._connection.format} format "
                f"({one_line(str(error), 200)}). Check this model's base_url and format."
            ) from None


def _is_stream(reply: httpx.Response) -> bool:
    return "text/event-stream" in reply.headers.get("content-type", "")


async def _raise_for_status(reply: httpx.Response) -> None:
    if not reply.is_success or "text/html" in reply.headers.get("content-type", ""):
        await reply.aread()
        raise http_error(reply.status_code, reply.headers, reply.text[:20_000])


async def _payloads(reply: httpx.Response) -> AsyncIterator[str | bytes]:
    await _raise_for_status(reply)
    if not _is_stream(reply):
        yield await reply.aread()
        return
    async for event in EventSource(reply).aiter_sse():
        if event.data.strip() not in ("", "[DONE]"):
            yield event.data


class _Limited(httpx.AsyncByteStream):
    def __init__(self, stream: httpx.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > MAX_REPLY_BYTES:
                raise ProviderError("The reply went on past 64 MiB, so it was cut off.")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _limit_size(reply: httpx.Response) -> None:
    assert isinstance(reply.stream, httpx.AsyncByteStream)
    reply.stream = _Limited(reply.stream)


def _with_usage(reply: Reply, request_bytes: int) -> Reply:
    """A provider that reports no usage still bills it, so estimate four bytes a token."""
    if not reply.usage.approximate:
        return reply
    written = reply.message.text + "".join(str(call.arguments) for call in reply.message.calls)
    usage = Usage(
        input_tokens=request_bytes // 4 + 1,
        output_tokens=len(encodable(written).encode()) // 4 + 1,
        approximate=True,
    )
    return replace(reply, usage=usage)
