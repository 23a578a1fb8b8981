"""Serving the router on loopback, to whoever has its key."""

import asyncio
import hmac
import json
import logging
import socket
from collections.abc import Callable

import uvicorn
from pydantic import ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from council_tui.core import ConfigError, Council, CouncilError
from council_tui.core.domain.conversation import Delta, Reply, TextDelta
from council_tui.core.domain.record import excess_in, problems
from council_tui.core.providers.wire_formats.base import Json
from council_tui.core.router.forward_requests import Relay
from council_tui.gateway.replies import Completion, error_body, event, status_of
from council_tui.gateway.requests import ChatRequest

MOST_BODY_BYTES = 32_000_000


class _RefusalError(Exception):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code


async def serve(council: Council, port: int) -> None:
    relay, key_file = council.router.relay(), council.router.key_file()
    if not (models := relay.models()).is_on_roster:
        raise ConfigError(
            f"The router's standard model, {models.targets.standard}, is not on the roster. "
            "Set the router up with J in the app, or see `council router status`."
        )
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise ConfigError(
            f"Council cannot listen on port {port}: {error}. Change --port."
        ) from None
    gateway = Gateway(relay, key_file.read_bytes().strip(), council.redact)
    config = uvicorn.Config(
        gateway,
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=3,
    )
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
    said = "Serving %s at %s with the key in %s"
    logging.getLogger("council").info(said, models.settings.virtual.key, url, key_file)
    try:
        await uvicorn.Server(config).serve([listener])
    finally:
        listener.close()
        await relay.aclose()


class Gateway:
    def __init__(self, relay: Relay, key: bytes, redact: Callable[[str], str]) -> None:
        self._relay, self._key, self._redact = relay, key, redact

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            self._admit(request)
            virtual = self._relay.models().settings.virtual
            if (request.method, request.url.path) == ("GET", "/v1/models"):
                listed = [{"id": virtual.key, "object": "model", "owned_by": "council"}]
                return await _json({"object": "list", "data": listed})(scope, receive, send)
            if (request.method, request.url.path) != ("POST", "/v1/chat/completions"):
                raise _RefusalError(404, "not_found", "Use /v1/chat/completions or /v1/models.")
            asked = ChatRequest.model_validate_json(await _body_of(request))
            if asked.model not in (virtual.key, virtual.id):
                raise _RefusalError(404, "model_not_found", f"The only model is {virtual.key}.")
            return await self._answer(asked, request, send)
        except ClientDisconnect:
            return None
        except _RefusalError as refusal:
            status, code, said = refusal.status, refusal.code, str(refusal)
        except ValidationError as error:
            status, code, said = 400, "invalid_request_error", "; ".join(problems(error)[:5])
        except CouncilError as error:
            (status, code), said = status_of(error), str(error)
        except Exception as error:
            status, code, said = 500, "server_error", f"Council failed: {error!r}"
        return await _json(error_body(self._redact(said), code), status)(scope, receive, send)

    def _admit(self, request: Request) -> None:
        if "origin" in request.headers:
            raise _RefusalError(403, "forbidden", "A web page may not call the router.")
        given = request.headers.get("authorization", "").encode("latin-1")
        scheme, _, key = given.partition(b" ")
        if not (scheme.lower() == b"bearer" and hmac.compare_digest(key.strip(), self._key)):
            raise _RefusalError(401, "invalid_api_key", "Send the key that `router serve` named.")

    async def _answer(self, asked: ChatRequest, request: Request, send: Send) -> None:
        """The status waits for the first text, so that an early failure is an HTTP error."""
        completion, pieces = Completion(asked.model), asyncio.Queue[TextDelta | None]()
        has_text = has_begun = False

        def on_delta(delta: Delta) -> None:
            nonlocal has_text
            if isinstance(delta, TextDelta) and asked.stream:
                has_text = True
                pieces.put_nowait(delta)
            elif has_text:
                raise CouncilError("Connection error: the provider's reply broke off. Try again.")

        async def write(data: bytes, *, is_last: bool = False) -> None:
            nonlocal has_begun
            if not has_begun:
                headers, has_begun = [(b"content-type", b"text/event-stream")], True
                await send({"type": "http.response.start", "status": 200, "headers": headers})
            await send({"type": "http.response.body", "body": data, "more_body": not is_last})

        call: asyncio.Task[Reply] = asyncio.create_task(
            self._relay.complete(
                asked.conversation(),
                lambda model: setattr(completion, "model", model),
                on_delta,
                max_tokens=asked.max_completion_tokens or asked.max_tokens,
                temperature=asked.temperature,
            )
        )
        call.add_done_callback(lambda _: pieces.put_nowait(None))
        hanging_up = asyncio.ensure_future(request.receive())
        hanging_up.add_done_callback(lambda _: call.cancel())
        try:
            while delta := await pieces.get():
                await write(completion.piece(delta))
            if call.cancelled():
                raise ClientDisconnect
            if asked.stream:
                await write(completion.ending(call.result()), is_last=True)
            else:
                await _json(completion.whole(call.result()))(request.scope, request.receive, send)
        except CouncilError as error:
            if not has_begun:
                raise
            await write(event(error_body(self._redact(str(error)), "server_error")), is_last=True)
        finally:
            hanging_up.cancel()


async def _body_of(request: Request) -> bytearray:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MOST_BODY_BYTES:
            break
    if excess := excess_in(body, MOST_BODY_BYTES):
        raise _RefusalError(413, "too_large", excess)
    return body


def _json(data: Json, status: int = 200) -> Response:
    return Response(json.dumps(data), status, media_type="application/json")
