"""Serving tools with the official SDK, on any transport."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from pydantic import ValidationError

from council_tui import __version__
from council_tui.core import Council, CouncilError, SecretMaterialError
from council_tui.core.domain.record import problems
from council_tui.core.domain.text import encodable, one_line
from council_tui.mcp.progress import Pulse
from council_tui.mcp.tool import Tool

# Loading holds the interpreter, which the reply under way needs to get out.
_REPLY_SECONDS = 0.02
_INSTRUCTIONS = "Consult other models, alone or in a debate. `list_council` shows who can be asked."


def make_server(council: Council, tools: Sequence[Tool[Any]]) -> Server[None]:
    calls = _Calls(council, tools)
    server = Server(
        "council",
        version=__version__,
        instructions=_INSTRUCTIONS,
        lifespan=calls.lifespan,
        on_list_tools=calls.list_tools,
        on_call_tool=calls.call_tool,
    )
    server.add_notification_handler(
        "notifications/cancelled", types.CancelledNotificationParams, calls.cancel
    )
    return server


async def serve_stdio(server: Server[None]) -> None:
    from mcp.server.stdio import stdio_server

    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


class _Calls:
    def __init__(self, council: Council, tools: Sequence[Tool[Any]]) -> None:
        self._council, self._tools = council, {tool.name: tool for tool in tools}
        # Each with what a cancellation would know it by.
        self._live: dict[asyncio.Task[str], object] = {}
        self._preparing: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def lifespan(self, _: object) -> AsyncIterator[None]:
        try:
            yield
        finally:
            if self._live:
                # They have been cancelled, and are saving what they had.
                await asyncio.wait(self._live, timeout=5)

    async def list_tools(self, *_: object) -> types.ListToolsResult:
        self._prepare_soon()
        ids = self._council.member_ids()
        listed = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.schema(ids),
                annotations=types.ToolAnnotations(
                    read_only_hint=True, open_world_hint=not tool.is_offline
                ),
            )
            for tool in self._tools.values()
        ]
        return types.ListToolsResult(tools=listed)

    async def call_tool(
        self, context: ServerRequestContext[None], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        self._prepare_soon()
        if (tool := self._tools.get(params.name)) is None:
            said = f"There is no tool {one_line(params.name, 80)}. Use: {', '.join(self._tools)}."
            return self._result(said, is_error=True)
        try:
            ids = self._council.member_ids()
            given = tool.arguments.model_validate(params.arguments or {}, context=ids)
            return self._result(await self._run(tool, given, context))
        except ValidationError as error:
            return self._result("\n".join(problems(error)[:20]), is_error=True)
        except SecretMaterialError as error:
            advice = "Ask the user, and only if they agree, call again with allow_secrets=true."
            return self._result(f"[Warning: {error} {advice}]")
        except (CouncilError, OSError) as error:
            return self._result(f"[{error}]")
        except Exception as error:
            return self._result(f"Council failed: {type(error).__name__}: {error}", is_error=True)

    async def cancel(
        self, context: ServerRequestContext[None], params: types.CancelledNotificationParams
    ) -> None:
        """Stateless HTTP has no session to tie this to its call, so the SDK cannot act on it."""
        named = _caller(context), params.request_id
        calls = [call for call, name in self._live.items() if name == named]
        if context.request and len(calls) == 1:
            calls[0].cancel()

    def _prepare_soon(self) -> None:
        """Not at the start, for which a host waits, and before the first call if there is time."""

        async def prepare() -> None:
            await asyncio.sleep(_REPLY_SECONDS)
            # A call that needs what failed reports it.
            with suppress(CouncilError, OSError):
                for warning in self._council.setup.roster_warnings():
                    logging.getLogger("council").warning("! %s", one_line(warning, 1000))
                await self._council.panel.prepare()

        self._preparing = self._preparing or asyncio.create_task(prepare())

    async def _run(
        self, tool: Tool[Any], given: object, context: ServerRequestContext[None]
    ) -> str:
        """In a task of its own: the SDK's cancellation would also cut short its cleaning up."""
        pulse = Pulse(context.session.report_progress)
        call = asyncio.ensure_future(tool.run(self._council, given, pulse))
        self._live[call] = _caller(context), context.request_id
        call.add_done_callback(self._live.pop)
        sending = asyncio.create_task(pulse.send())
        try:
            await asyncio.wait([call])
            await pulse.flush()
            return "[It was cancelled.]" if call.cancelled() else call.result()
        finally:
            call.cancel()
            sending.cancel()

    def _result(self, text: str, *, is_error: bool = False) -> types.CallToolResult:
        content = types.TextContent(type="text", text=self._council.redact(encodable(text)))
        return types.CallToolResult(content=[content], is_error=is_error)


def _caller(context: ServerRequestContext[None]) -> object:
    request = context.request
    names = ("x-forwarded-for", "user-agent", "origin")
    return request and (request.client.host, [request.headers.getlist(name) for name in names])
