"""One HTTP exchange with one connection."""

import asyncio
import json
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping
from contextlib import aclosing, contextmanager, suppress
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import Any
from urllib.request import getproxies

import httpx
from httpx_sse import EventSource

from council_tui import __version__
from council_tui.core.domain.conversation import Conversation, Image, Reply, TextDelta, UserMessage
from council_tui.core.domain.keys import KeyGuard
from council_tui.core.domain.models import Usage
from council_tui.core.domain.text import encodable, one_line
from council_tui.core.providers.anthropic_messages import AnthropicMessages
from council_tui.core.providers.chat_completions import ChatCompletions
from council_tui.core.providers.errors import ProviderError, embedded_error, http_error
from council_tui.core.providers.roster import Connection, WireFormat, is_loopback
from council_tui.core.providers.toll import Toll
from council_tui.core.providers.wire import Json, ReplyReader, Wire, with_portable_ids

MAX_REPLY_BYTES = 64 * 1024 * 1024
# An image is billed by its pixels, not its bytes. The dearest known count is about 48,000.
_IMAGE_TOKENS = 50_000
_WIRES: Mapping[WireFormat, Wire] = {"openai": ChatCompletions(), "anthropic": AnthropicMessages()}


@cache
def ssl_context() -> ssl.SSLContext:
    """Building one takes 25 ms, so all clients share it."""
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise ProviderError(
            f"The certificates cannot be loaded: {error.strerror}. Check SSL_CERT_FILE."
        ) from None


def load_networking() -> None:
    """Blocks. httpx would load all this on the event loop, during the first request."""
    ssl_context()
    for module in ("httpcore", "anyio._backends._asyncio"):
        with suppress(ImportError):
            import_module(module)


class Transport:
    """Each conversation keeps its own: one shared pool is several times slower under load."""

    def __init__(self, connection: Connection, guard: KeyGuard) -> None:
        self._connection = connection
        # Applied before a provider's words are cut to length, which could leave half a key.
        self._redact = guard.redact
        self._wire = _WIRES[connection.format]
        headers = httpx.Headers({"user-agent": f"council/{__version__}"})
        headers.update(self._wire.headers(connection.api_key))
        headers.update(dict(connection.headers))
        route = connection.route
        # A proxy elsewhere could not reach this machine's loopback.
        self._trust_env = route.from_environment and not is_loopback(connection.base_url)
        try:
            self._client = httpx.AsyncClient(
                headers=headers,
                verify=ssl_context(),
                timeout=httpx.Timeout(connection.timeout, connect=min(connection.timeout, 15)),
                proxy=route.proxy,
                trust_env=self._trust_env,
                event_hooks={"response": [_limit_size]},
            )
        except ImportError:
            raise ProviderError(
                "A SOCKS proxy needs Council's `socks` extra. Install it."
            ) from None
        except (ValueError, httpx.InvalidURL):
            raise ProviderError(
                "A proxy variable such as HTTPS_PROXY is not a proxy URL. Correct or unset it."
            ) from None

    async def aclose(self) -> None:
        await self._client.aclose()

    async def complete(
        self, conversation: Conversation, on_text: Callable[[TextDelta], None], toll: Toll
    ) -> Reply:
        connection, wire = self._connection, self._wire
        body = wire.body(with_portable_ids(conversation, connection.origin), connection)
        content = encodable(json.dumps(body, ensure_ascii=False, separators=(",", ":"))).encode()
        reader, written, has_reasoning = wire.reader(connection.origin), 0, False
        size = len(content) - _unbilled_bytes(conversation)
        await toll.admit(connection.key, size, body.get("max_tokens") or connection.max_tokens)
        try:
            async with aclosing(self._deltas(content, reader)) as deltas:
                async for delta in deltas:
                    written += len(encodable(delta.text).encode())
                    has_reasoning |= delta.reasoning
                    on_text(delta)
            with self._explained():
                reply = replace(reader.finish(), has_reasoning=has_reasoning)
        except BaseException as error:
            # A reply that broke off, or that Council hung up on, is billed all the same.
            usage = _estimate(reader, size, written)
            is_refused = isinstance(error, ProviderError) and not error.sent
            toll.settle(Usage() if is_refused and usage.output_tokens <= 1 else usage)
            raise
        if not reply.usage.tokens:
            reply = replace(reply, usage=_estimate(reader, size, written))
        toll.settle(reply.usage)
        return reply

    async def post(self, path: str, body: Json) -> Json:
        """One plain exchange of JSON, for a classifier."""
        content = encodable(json.dumps(body, ensure_ascii=False)).encode()
        headers = {"content-type": "application/json"}
        with self._explained():
            reply = await self._client.post(
                self._connection.url(path), content=content, headers=headers
            )
            await self._check(reply)
            return dict(self._parse(reply.content))

    async def list_models(self) -> list[str]:
        with self._explained():
            reply = await self._client.get(self._connection.url(self._wire.models_path))
            await self._check(reply)
            data = self._parse(reply.content)
            entries = data if isinstance(data, list) else data["data"] or []
            return sorted({str(entry["id"]).removeprefix("models/") for entry in entries})

    async def _deltas(self, content: bytes, reader: ReplyReader) -> AsyncGenerator[TextDelta, None]:
        url = self._connection.url(self._wire.chat_path)
        headers = {"content-type": "application/json"}
        with self._explained():
            async with self._client.stream("POST", url, content=content, headers=headers) as reply:
                await self._check(reply)
                if "text/event-stream" not in reply.headers.get("content-type", ""):
                    deltas = reader.feed(self._parse(await reply.aread()))
                    if not reader.ended:
                        raise ValueError(reply.text)
                    for delta in deltas:
                        yield delta
                    return
                try:
                    async with aclosing(self._events(reply)) as events:
                        async for event in events:
                            for delta in reader.feed(event):
                                yield delta
                except (httpx.TransportError, TimeoutError):
                    # After the finish reason only the usage can be lost, which is no cause to
                    # pay for the reply again.
                    if not reader.ended:
                        raise
            if not reader.ended:
                raise _unstable("The stream disconnected mid-reply. Try again.")

    async def _events(self, reply: httpx.Response) -> AsyncGenerator[Json, None]:
        reply.encoding = "utf-8-sig"
        async with aclosing(EventSource(reply).aiter_sse()) as events:
            while True:
                # Comment lines reset the socket's timeout, but are no sign of progress.
                async with asyncio.timeout(self._connection.timeout):
                    while (event := await anext(events, None)) and not event.data.strip():
                        pass
                if event is None:
                    return
                if event.data.strip() != "[DONE]":
                    yield self._parse(event.data)

    async def _check(self, reply: httpx.Response) -> None:
        if not reply.is_success or "text/html" in reply.headers.get("content-type", ""):
            await reply.aread()
            raise http_error(reply.status_code, reply.headers, self._redact(reply.text)[:20_000])

    def _parse(self, text: str | bytes) -> Any:
        data = json.loads(text)
        first = data[0] if isinstance(data, list) and data else data
        if isinstance(first, dict) and first.get("error"):
            raise embedded_error(first["error"], self._redact)
        return data

    @property
    def _place(self) -> str:
        """The host, and the route to it."""
        route = self._connection.route
        proxied = route.proxy or (self._trust_env and getproxies().keys() - {"no"})
        return f"{self._connection.host} {route if proxied else '(no proxy)'}"

    @contextmanager
    def _explained(self) -> Iterator[None]:
        connection = self._connection
        try:
            yield
        except httpx.ConnectTimeout:
            message = f"Network timeout: {self._place} accepted no connection. Check that it is up."
            raise _unstable(message, sent=False) from None
        except (httpx.TimeoutException, TimeoutError):
            message = (
                f"Network timeout: {self._place} was silent for {connection.timeout:g} s. "
                "Check that it is up, or raise this model's timeout."
            )
            raise _unstable(message) from None
        except (httpx.RequestError, httpx.InvalidURL, ssl.SSLError) as error:
            cause = str(error).rstrip(".") or "closed early"
            message = (
                f"Connection error with {self._place}: {cause}. "
                "Check that the server is running and that its URL (base_url) is right."
            )
            unsent = httpx.ConnectError | httpx.ProxyError | httpx.UnsupportedProtocol
            raise _unstable(message, sent=not isinstance(error, unsent)) from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise ProviderError(
                f"{connection.host} sent a reply that is not in the {connection.format} format "
                f"({one_line(self._redact(str(error)), 200)}). "
                "Check this model's URL (base_url) and format."
            ) from None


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


def _unbilled_bytes(conversation: Conversation) -> int:
    asked = (each for each in conversation.messages if isinstance(each, UserMessage))
    images = (part for each in asked for part in each.attachments if isinstance(part, Image))
    return sum(len(image.base64) - _IMAGE_TOKENS for image in images)


def _unstable(message: str, *, sent: bool = True) -> ProviderError:
    return ProviderError(message, retryable=True, outage="transport-unstable", sent=sent)


def _estimate(reader: ReplyReader, request_bytes: int, text_bytes: int) -> Usage:
    """What a provider has not reported it still bills, so reckon four bytes a token."""
    usage = Usage()
    # Counts that are not numbers have failed the reply already.
    with suppress(ValueError):
        usage = reader.usage.model_copy()
    arguments = "".join(piece for call in reader.calls for piece in call.fragments)
    reply_bytes = text_bytes + len(encodable(arguments).encode())
    usage.input_tokens = usage.input_tokens if usage.prompt_tokens else request_bytes // 4 + 1
    usage.output_tokens, usage.approximate = max(usage.output_tokens, reply_bytes // 4 + 1), True
    return usage
