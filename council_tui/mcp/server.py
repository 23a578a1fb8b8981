"""Serving tools with the official SDK, on any transport."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import mcp_types as types
from mcp.server.lowlevel import Server

from council_tui import __version__
from council_tui.core import CouncilError
from council_tui.core.domain.text import one_line
from council_tui.mcp.calls import Calls, tools_in
from council_tui.mcp.tool import ToolSet
from council_tui.mcp.workspaces import CODEX_META, Context, Workspaces

# Of `tools/list`, which a host pays for on every turn.
MOST_CHARACTERS = 18_000
# The most that materials may hold, with room for JSON's escapes.
MOST_REQUEST_BYTES = 40_000_000
# Loading holds the interpreter, which the reply under way needs to get out.
_REPLY_SECONDS = 0.02
_FOR_EXPERTS = (
    "Hand bounded coding work to cheaper models: expert_delegate, then expert_wait, then "
    "expert_result. The user can watch and answer them by running `council`."
)
_FOR_THE_PANEL = "For other models' opinions, use ask or ask_all."


class CouncilServer(Server[None]):
    def __init__(self, workspaces: Workspaces, chosen: ToolSet) -> None:
        self._workspaces, self._chosen, self._calls = workspaces, chosen, Calls(workspaces, chosen)
        self._preparing: asyncio.Task[None] | None = None
        said = {"experts": _FOR_EXPERTS, "panel": _FOR_THE_PANEL}
        super().__init__(
            "council" if chosen == "panel" else "expert-council",
            version=__version__,
            instructions=said.get(chosen, " ".join(said.values())),
            lifespan=self._serving,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        self.add_notification_handler(
            "notifications/cancelled", types.CancelledNotificationParams, self._calls.cancel
        )
        self.add_notification_handler(
            "notifications/roots/list_changed", types.NotificationParams, workspaces.forget_roots
        )

    def get_capabilities(self, *args: Any, **kwargs: Any) -> types.ServerCapabilities:
        """Set here, since the SDK's reply to `server/discover` would leave it out."""
        capabilities = super().get_capabilities(*args, **kwargs)
        if self._chosen != "panel":
            capabilities.experimental = {CODEX_META: {}}
        return capabilities

    async def end_work(self) -> None:
        """Experts are aborted with their work saved, unless they are detached."""
        try:
            await self._calls.end()
        finally:
            await asyncio.gather(*(each.aclose() for each in self._workspaces.councils))

    @asynccontextmanager
    async def _serving(self, _: object) -> AsyncIterator[None]:
        try:
            yield
        finally:
            await self._calls.end()

    async def _list_tools(self, *_: object) -> types.ListToolsResult:
        self._prepare_soon()
        ids = []
        with suppress(CouncilError):
            ids = self._workspaces.for_the_panel().member_ids()
        listed = self._listed(ids)
        size = len(listed.model_dump_json(by_alias=True, exclude_none=True))
        # A long roster is left to `list_council`.
        return listed if size <= MOST_CHARACTERS else self._listed([])

    def _listed(self, member_ids: Sequence[str]) -> types.ListToolsResult:
        listed = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.schema(member_ids),
                annotations=types.ToolAnnotations.model_validate(tool.hints),
            )
            for tool in tools_in(self._chosen).values()
        ]
        return types.ListToolsResult(tools=listed)

    async def _call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        self._prepare_soon()
        return await self._calls.call(context, params)

    def _prepare_soon(self) -> None:
        """Not at the start, for which a host waits, and before the first call if there is time."""

        async def prepare() -> None:
            await asyncio.sleep(_REPLY_SECONDS)
            # A call that needs what failed reports it.
            with suppress(CouncilError, OSError):
                council = self._workspaces.for_the_panel()
                for warning in council.setup.roster_warnings():
                    logging.getLogger("council").warning("! %s", one_line(warning, 1000))
                await council.panel.prepare()

        self._preparing = self._preparing or asyncio.create_task(prepare())
