"""One HTTP exchange with one connection."""

import asyncio
import json
import ssl
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import aclosing, contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import httpx
from httpx_sse import EventSource
from pydantic_core import PydanticSerializationError, to_json

from council_tui import __version__
from council_tui.core.domain.conversation import Conversation, Image, Reply, TextDelta, UserMessage
from council_tui.core.domain.key_redaction import KeyGuard
from council_tui.core.domain.text import encodable, one_line
from council_tui.core.domain.token_cost import Usage
from council_tui.core.providers.dialects import LIMIT_FIELDS, remedies_in
from council_tui.core.providers.errors import (
    MALFORMED,
    ProviderError,
    ReportedError,
    embedded_error,
    http_error,
)
from council_tui.core.providers.network import proxy_url, ssl_context
from council_tui.core.providers.reply_limits import (
    MAX_REPLY_SECONDS,
    MAX_TEXT_BYTES,
    cut_off,
    limit_size,
)
from council_tui.core.providers.roster.members import Connection, WireFormat
from council_tui.core.providers.transport import RequestHook
from council_tui.core.providers.wire_formats.anthropic_messages import AnthropicMessages
from council_tui.core.providers.wire_formats.base import Json, ReplyReader, Wire
from council_tui.core.providers.wire_formats.chat_completions import ChatCompletions
from council_tui.core.providers.wire_formats.responses import Responses
from council_tui.core.providers.wire_formats.sendable_history import drop_stale_reasoning, sendable

_LINGER_SECONDS = 0.5
_MOST_PAGES = 20
_MOST_REMEDIES = 5
_MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)
_JSON = {"content-type": "application/json"}
# An image is billed by its pixels, not its bytes. The dearest known count is about 48,000.
_IMAGE_TOKENS = 50_000
_WIRES: Mapping[WireFormat, Wire] = {
    "openai": ChatCompletions(),
    "responses": Responses(),
    "anthropic": AnthropicMessages(),
}


# Parsing one takes as long as the rest of building a request.
_url = lru_cache(256)(httpx.URL)


class HttpTransport:
    """Each conversation keeps its own: one shared pool is several times slower under load."""

    def __init__(self, connection: Connection, guard: KeyGuard) -> None:
        self._connection = connection
        # Applied before a provider's words are cut to length, which could leave half a key.
        self._redact = guard.redact
        headers = httpx.Headers({"user-agent": f"council/{__version__}"})
        headers.update(_wire(connection).headers(connection.api_key))
        headers.update(dict(connection.headers))
        self._proxy_url = proxy_url(connection)
        try:
            self._client = httpx.AsyncClient(
                headers=headers,
                verify=ssl_context(connection.network_variables),
                timeout=httpx.Timeout(connection.timeout, connect=min(connection.timeout, 15)),
                proxy=self._proxy_url,
                trust_env=False,
                event_hooks={"response": [limit_size]},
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
        self, conversation: Conversation, on_text: Callable[[TextDelta], None], hook: RequestHook
    ) -> Reply:
        """A request that is refused for one of its fields is sent again, once for each remedy."""
        connection, tried = self._connection, list[Mapping[str, Any]]()
        unbilled = _unbilled_bytes(conversation)
        while True:
            body = _body(conversation, connection)
            try:
                reply = await self._exchange(_wire(connection), body, unbilled, on_text, hook)
                break
            except ProviderError as error:
                if error.status not in MALFORMED:
                    raise
                if drop_stale_reasoning(conversation, connection.origin, error.body):
                    continue
                remedies = (each for each in remedies_in(error.body, body) if each not in tried)
                change = _first_to_change(body, remedies, conversation, connection)
                if change is None or len(tried) == _MOST_REMEDIES:
                    raise
                remedy, connection = change
                tried.append(remedy)
        # Only now, since a wrong guess would spoil every later request.
        for remedy in tried:
            self._connection.dialect.learn(remedy)
        return reply

    async def _exchange(
        self,
        wire: Wire,
        body: Json,
        unbilled: int,
        on_text: Callable[[TextDelta], None],
        hook: RequestHook,
    ) -> Reply:
        connection, content = self._connection, _encoded(body)
        reader, written, has_reasoning = wire.reader(connection.origin), 0, False
        has_begun = False

        def take(event: Json) -> None:
            nonlocal written, has_reasoning, has_begun
            for delta in reader.feed(event):
                if (written := written + len(encodable(delta.text).encode())) > MAX_TEXT_BYTES:
                    raise cut_off(f"{MAX_TEXT_BYTES >> 20} MiB of text")
                has_reasoning |= delta.reasoning
                on_text(delta)
            has_begun = True

        size, limit = len(content) - unbilled, next(filter(None, map(body.get, LIMIT_FIELDS)), None)
        await hook.admit(connection.key, size, limit)
        try:
            with self._explained():
                await self._read(wire.chat_path, content, reader, take)
                reply = reader.finish()
        except BaseException as error:
            # A reply that broke off, or that Council hung up on, is billed all the same.
            is_refused = isinstance(error, ProviderError) and not (error.sent or has_begun)
            hook.settle(Usage() if is_refused else _estimate(reader, size, written))
            raise
        is_counted = reply.usage.prompt_tokens and reply.usage.output_tokens
        usage = reply.usage if is_counted else _estimate(reader, size, written)
        hook.settle(usage)
        return replace(reply, usage=usage, has_reasoning=has_reasoning)

    async def post(self, path: str, body: Json) -> Json:
        """One plain exchange of JSON, for a classifier."""
        with self._explained():
            url = self._connection.url(path)
            reply = await self._client.post(url, content=_encoded(body), headers=_JSON)
            await self._check(reply)
            return dict(_parse(reply.content))

    async def list_models(self) -> list[str]:
        wire, ids = _wire(self._connection), set[str]()
        url = httpx.URL(self._connection.url(wire.models_path))
        with self._explained():
            for _ in range(_MOST_PAGES):
                await self._check(reply := await self._client.get(url))
                page = _parse(reply.content)
                page = {"data": page} if isinstance(page, list) else page
                listed = [str(entry["id"]) for entry in page["data"] or ()]
                is_last = not page.get("has_more") or ids.issuperset(listed)
                ids.update(listed)
                if is_last:
                    break
                url = url.copy_set_param(wire.page_parameter, page.get("last_id") or listed[-1])
        return sorted({each.removeprefix("models/") for each in ids})

    async def _read(
        self, path: str, content: bytes, reader: ReplyReader, take: Callable[[Json], None]
    ) -> None:
        url = _url(self._connection.url(path))
        async with self._client.stream("POST", url, content=content, headers=_JSON) as reply:
            await self._check(reply)
            if "text/event-stream" not in reply.headers.get("content-type", ""):
                async with asyncio.timeout(self._connection.timeout):
                    take(_parse(await reply.aread()))
                if not reader.ended:
                    raise ValueError(reply.text)
                return
            try:
                await self._read_events(reply, take)
            except (httpx.TransportError, TimeoutError):
                # After the finish reason only the usage can be lost, which is no cause to pay
                # for the reply again.
                if not reader.ended:
                    raise
        if not reader.ended:
            raise _unstable("The stream disconnected mid-reply. Try again.")

    async def _read_events(self, reply: httpx.Response, take: Callable[[Json], None]) -> None:
        reply.encoding = "utf-8-sig"
        clock, patience = asyncio.get_running_loop().time, self._connection.timeout
        began = renewed = clock()
        # Comment lines reset the socket's timeout, but are no sign of progress.
        async with (
            aclosing(EventSource(reply).aiter_sse()) as events,
            asyncio.timeout(patience * 1.01) as silence,
        ):
            async for event in events:
                if (data := event.data.strip()) == "[DONE]":
                    # Reading to the end saves the connection, but some servers never close it.
                    silence.reschedule(clock() + _LINGER_SECONDS)
                    continue
                if data:
                    take(_parse(data))
                # Not on every event, since a timer costs more than reading one.
                if data and (at := clock()) - renewed > patience / 100:
                    silence.reschedule((renewed := at) + patience * 1.01)
                    if at - began > (most := max(MAX_REPLY_SECONDS, patience)):
                        raise cut_off(f"{most:g} s")

    async def _check(self, reply: httpx.Response) -> None:
        if not reply.is_success or "text/html" in reply.headers.get("content-type", ""):
            await reply.aread()
            error = http_error(reply.status_code, reply.headers, self._redact(reply.text)[:20_000])
            if error.status in (401, 403) and (unset := self._connection.unset_clause):
                error.args = (f"{error} In Council's environment, {unset}.",)
            raise error

    @property
    def _place(self) -> str:
        """The host, and the route to it."""
        connection = self._connection
        return f"{connection.host} {connection.proxy if self._proxy_url else '(no proxy)'}"

    @contextmanager
    def _explained(self) -> Iterator[None]:
        connection = self._connection
        try:
            yield
        except ReportedError as error:
            raise embedded_error(error.args[0], self._redact) from None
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
        except _MISSHAPEN as error:
            raise ProviderError(
                f"{connection.host} sent a reply that is not in the {connection.format} format "
                f"({one_line(self._redact(str(error)), 200)}). "
                "Check this model's URL (base_url) and format."
            ) from None


def _wire(connection: Connection) -> Wire:
    format, dialect = connection.format, connection.dialect
    return _WIRES["responses" if format == "openai" and dialect.needs_responses else format]


def _body(conversation: Conversation, connection: Connection) -> Json:
    return _wire(connection).body(sendable(conversation, connection.origin), connection)


def _first_to_change(
    body: Json,
    remedies: Iterable[Mapping[str, Any]],
    conversation: Conversation,
    connection: Connection,
) -> tuple[Mapping[str, Any], Connection] | None:
    """The first remedy that alters the request, and a copy of `connection` that applies it."""
    for remedy in remedies:
        trial = replace(connection, dialect=connection.dialect.model_copy())
        trial.dialect.learn(remedy)
        if _body(conversation, trial) != body:
            return remedy, trial
    return None


def _parse(text: str | bytes) -> Any:
    data = json.loads(text)
    first = data[0] if isinstance(data, list) and data else data
    if isinstance(first, dict) and first.get("error"):
        raise ReportedError(first["error"])
    return data


def _encoded(body: Json) -> bytes:
    try:
        return to_json(body)
    except PydanticSerializationError:
        # A lone surrogate, from a file's name or a model.
        return encodable(json.dumps(body, ensure_ascii=False, separators=(",", ":"))).encode()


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
