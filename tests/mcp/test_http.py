import asyncio
import re

import httpx

from council_tui import __version__
from tests.support.panels import Stall, seat, start_http, text_of
from tests.support.settings import data_file
from tests.support.waiting import until

LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
ACCEPT = {"accept": "application/json, text/event-stream"}


async def test_a_server_admits_debates_cancels_and_reports(cli, roster, server, monkeypatch):
    from mcp import Client

    seat(roster, server, birch={"model": None})
    roster.with_name("env").write_text("COUNCIL_ALLOW_ORIGIN=https://one.example\n")
    monkeypatch.setenv("COUNCIL_ENV_FILE", str(roster.with_name("env")))
    monkeypatch.setenv("COUNCIL_HTTP_PATH", "/ignored")
    flags = "--path panel --allow 192.0.2.0/24 --trust-proxy loopback"
    process, url = start_http(cli, *flags.split(), "--allow-origin", "https://two.example/")
    health = url.replace("/panel", "/healthz")
    async with httpx.AsyncClient(headers=ACCEPT) as web:
        members = {"ready": 2, "total": 3}
        report = {"status": "ok", "version": __version__, "members": members}
        assert (await web.get(health)).json() == report
        for origin in ("https://one.example", "https://two.example"):
            headers = {"origin": origin, "host": "panel.example", "x-forwarded-for": "192.0.2.1"}
            reply = await web.post(url, json=LIST, headers=headers)
            assert (
                "ask_all" in reply.text and reply.headers["access-control-allow-origin"] == origin
            )
        two_lines = [("x-forwarded-for", "192.0.2.1"), ("x-forwarded-for", "198.51.100.9")]
        for headers in ({"origin": "https://three.example"}, two_lines):
            for place in (url, health, f"{url}/other"):
                reply = await web.post(place, json=LIST, headers=headers)
                assert (reply.status_code, reply.text) == (403, "")

        async with Client(url) as client:
            assert "material paths: refused" in await text_of(client, "list_council")
            files = [{"path": "calc.py"}]
            assert "reads no files" in await text_of(
                client, "ask_all", prompt="Hi", materials=files
            )
            id = re.search(r"debate_id (\w+)", await text_of(client, "ask_all", prompt="Hi"))[1]
            assert "I say tabs, take 2." in await text_of(client, "revise", debate_id=id)
        assert not data_file("debates").exists()

        server.script = stall = Stall(server)
        asking = {"name": "ask_all", "arguments": {"prompt": "Hi"}}
        async with web.stream("POST", url, json=LIST | {"method": "tools/call", "params": asking}):
            await until(lambda: stall.begun == 2)
        await until(lambda: stall.hung_up == 2)
        cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
        async with web.stream("POST", url, json=LIST | {"method": "tools/call", "params": asking}):
            await until(lambda: stall.begun == 4)
            await web.post(url, json=cancel, headers={"x-forwarded-for": "192.0.2.2"})
            await asyncio.sleep(0.1)
            assert stall.hung_up == 2
            await web.post(url, json=cancel)
            await until(lambda: stall.hung_up == 4)

        seat(roster, server, "birch", birch={"model": None})
        assert (await web.get(health)).status_code == 503
    process.terminate()
    assert "198.51.100.9 is not in --allow" in cli.end(process)[2]


def test_it_does_not_start_open_or_misconfigured(cli, server):
    starts = {
        "--host 0.0.0.0 --port 0": "Say who may",
        "--allow office": "--allow has office",
        "--materials-root absent": "not a folder",
        f"--port {server.server_port}": "cannot listen",
    }
    ends = cli.each(*(["mcp", "--http", *flags.split()] for flags in starts))
    for (code, _, err), cause in zip(ends, starts.values(), strict=True):
        assert code == 1 and cause in err
