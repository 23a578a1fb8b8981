"""Serving a script on loopback, in both wire formats."""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from council_tui.demo.stand_in import anthropic_messages, chat_completions
from council_tui.demo.stand_in.turns import Json, Raw, RefusalError, Request, Script, require

_PIECE = 4


class ModelServer(ThreadingHTTPServer):
    """Use it in a `with`. Chat Completions is at `url + "/v1"`, and Messages at `url`."""

    request_queue_size = 128

    def __init__(self, script: Script, models: Sequence[str], key: str, pace: float = 0) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.models, self.key = script, list(models), key
        # Seconds between the events of a stream.
        self.pace = pace
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        # Why each malformed request was refused.
        self.malformed: list[str] = []
        self.closing = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: object) -> None:
        """A client that hangs up is no news, and a traceback would land on the app's screen."""


class _Handler(BaseHTTPRequestHandler):
    server: ModelServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        try:
            self._authenticate()
            if self.path.partition("?")[0] != "/v1/models":
                raise RefusalError("Not found", 404)
            self._send(_json({"data": [{"id": model} for model in self.server.models]}))
        except RefusalError as refusal:
            self._refuse(refusal)

    def do_POST(self) -> None:
        content = self.rfile.read(int(self.headers["content-length"]))
        try:
            self._authenticate()
            self._send(self._reply(content))
        except RefusalError as refusal:
            self._refuse(refusal)

    def log_message(self, *_: Any) -> None:
        """The terminal belongs to the app."""

    def _authenticate(self) -> None:
        bearer = self.headers.get("authorization", "").removeprefix("Bearer ")
        given = self.headers.get("x-api-key", "") if "anthropic-version" in self.headers else bearer
        if given != self.server.key:
            # Real providers quote the key back, so a client has to keep it out of its errors.
            raise RefusalError(f"Incorrect API key provided: {given}", 401)

    def _reply(self, content: bytes) -> Raw:
        if self.path not in ("/v1/chat/completions", "/v1/messages"):
            raise RefusalError("Not found", 404)
        is_messages = self.path == "/v1/messages"
        try:
            require(not is_messages or "anthropic-version" in self.headers, "no anthropic-version")
            read = anthropic_messages.read if is_messages else chat_completions.read
            request = read(json.loads(content.decode()))
        except (RefusalError, ValueError, LookupError, TypeError) as error:
            self.server.malformed.append(repr(error))
            raise RefusalError(f"Invalid request: {error}") from None
        if request.model not in self.server.models:
            raise RefusalError(f"The model `{request.model}` does not exist", 404)
        request.headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.requests.append(request)
        turn = self.server.script(request)
        if isinstance(turn, Raw):
            return turn
        pieces = [turn.text[at : at + _PIECE] for at in range(0, len(turn.text), _PIECE)]
        written = len(turn.text) + sum(len(call.arguments) for call in turn.calls)
        usage = len(content) // 4, written // 4 + 1
        events = anthropic_messages.events if is_messages else chat_completions.events
        return Raw(self._paced(events(request, turn, pieces, usage)))

    def _paced(self, events: Iterator[str]) -> Iterator[bytes]:
        for event in events:
            self.server.closing.wait(self.server.pace)
            yield event.encode()

    def _refuse(self, refusal: RefusalError) -> None:
        self._send(_json({"error": {"message": str(refusal)}}, refusal.status))

    def _send(self, reply: Raw) -> None:
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in {**reply.headers, "transfer-encoding": "chunked"}.items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in filter(None, reply.chunks):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            self.wfile.write(b"0\r\n\r\n")


def _json(data: Json, status: int = 200) -> Raw:
    return Raw([json.dumps(data).encode()], status, {"content-type": "application/json"})
