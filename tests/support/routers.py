"""The router on the stand-in's models, and a classifier service on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.command import KEY
from tests.support.settings import save

MODELS = {"complex": "claude/large", "standard": "claude/mid", "implementation": "open/small"}


class Judge(ThreadingHTTPServer):
    """`reply` maps a path and a body to JSON, or to a status and bytes. By default it says `p`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.asked, self.p = f"http://127.0.0.1:{self.server_port}", [], 0.1
        self.reply, self.closing = lambda *_: system_one(self.p), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.asked.append((self.path, body))
        is_known = self.headers["authorization"] == f"Bearer {KEY}"
        reply = self.server.reply(self.path, body) if is_known else (401, b"")
        status, data = reply if isinstance(reply, tuple) else (200, json.dumps(reply).encode())
        self.send_response(status)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def system_one(p):
    answer = {"type": "choice", "choice": "standard", "probabilities": {"complex": p}}
    return {"answers": {"complexity": answer}, "usage": {"input_tokens": 100, "output_tokens": 1}}


def set_router(roster, server, judge, api="typesafe-system-one", path="/v1", **settings):
    data = json.loads(roster.read_text())
    mid = {"id": "mid", "provider": "claude", "model": "mid", "tier": "standard", "reasoning": True}
    mid |= {"context_window": 200_000, "price": {"input": 2, "output": 10}}
    classifier = {"id": "judge", "model": "j", "base_url": judge.url + path, "api_key": KEY}
    classifier |= {"classifier_api": api, "price": {"input": 1, "output": 0}}
    data["members"] = [*data["members"][:2], mid, classifier]
    roster.write_text(json.dumps(data))
    server.models = ["small", "mid", "large"]
    named = {"provider": "judge", "id": "j"}
    save("jev-router.json", {"models": MODELS, "classifier": named} | settings)


def serving(cli):
    """The process of `router serve`, and its URL."""
    process = cli.start("router", "serve", "--port", "0", bufsize=0)
    return process, re.search(rb"http://\S+", process.stderr.readline())[0].decode()
