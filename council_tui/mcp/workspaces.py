"""Finding which project a host is working on, and keeping a Council for each."""

import asyncio
import json
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from pydantic import ValidationError

from council_tui.core import Council, CouncilError, WorkspaceError
from council_tui.core.domain.text import one_line

if TYPE_CHECKING:
    from council_tui.mcp.host_conversation import HostConversation

CODEX_META = "codex/sandbox-state-meta"
_ROOTS_SECONDS = 10
_MARKS = (".git", ".jj", ".hg"), ("package.json", "pyproject.toml", "Cargo.toml", "go.mod")
_PACKAGE = Path(__file__).resolve().parent.parent

Context = ServerRequestContext[None]
# Given the folders that may be worked in, the workspace first, a host's name and any session key.
Opener = Callable[[list[Path], str, str | None], Council]


class Workspaces:
    def __init__(self, opener: Opener, named: str | None = None) -> None:
        """A workspace that is `named` on the command line beats whatever the host says."""
        self._open, self._named = opener, named
        self._roots: list[Path] | None = None
        self._councils: dict[object, Council] = {}
        self._hosts: dict[Council, HostConversation] = {}

    @property
    def councils(self) -> list[Council]:
        return list(self._councils.values())

    def for_the_panel(self, context: Context | None = None) -> Council:
        """It needs no project, and its paths start where the server did."""
        return self._council([], "mcp", _session_of(context) if context else None)

    async def host(self, context: Context) -> "HostConversation":
        from council_tui.mcp.host_conversation import HostConversation

        folders = await self._folders(context)
        council = self._council(folders, _name_of(context), _session_of(context))
        if council not in self._hosts:
            self._hosts[council] = HostConversation(council)
            with suppress(CouncilError, OSError):
                for note in (await council.recover()).notes:
                    logging.getLogger("council").warning("! %s", one_line(note, 1000))
        return self._hosts[council]

    async def forget_roots(self, *_: object) -> None:
        self._roots = None

    def _council(self, folders: list[Path], host: str, session: str | None) -> Council:
        if (key := (*folders, host, session)) not in self._councils:
            self._councils[key] = self._open(folders, host, session)
        return self._councils[key]

    async def _folders(self, context: Context) -> list[Path]:
        """Empty for the one that the flag or the variable names, which the core finds itself."""
        if self._named:
            return []
        if self._roots is None:
            self._roots = await _roots_of(context)
        if found := self._roots or _codex_folder(context):
            return found
        if os.environ.get("EXPERT_COUNCIL_WORKSPACE", "").strip():
            return []
        top = _climb(start := Path.cwd(), (".git",))
        if top and top not in (Path.home(), _PACKAGE.parent):
            return [start]
        raise WorkspaceError(
            "This host does not say which project it is working on. "
            "Set EXPERT_COUNCIL_WORKSPACE in its settings for this server."
        )


async def _roots_of(context: Context) -> list[Path]:
    session, roots = context.session, []
    if session.client_capabilities and session.client_capabilities.roots is not None:
        with suppress(TimeoutError, MCPError, ValidationError):
            async with asyncio.timeout(_ROOTS_SECONDS):
                asking = types.ListRootsRequest()
                roots = (await session.send_request(asking, types.ListRootsResult)).roots
    folders = [folder for root in roots if (folder := _folder_at(str(root.uri)))]
    if roots and not folders:
        named = one_line(str(roots[0].uri), 300)
        raise WorkspaceError(f"This host's root, {named}, is not a folder. Open the project again.")
    return folders


def is_read_only(context: Context) -> bool:
    """Whether Codex keeps its own commands from writing."""
    state = _meta(context).get(CODEX_META)
    profile = json.dumps(state.get("permissionProfile")) if isinstance(state, dict) else ""
    return '"read"' in profile and '"write"' not in profile


def _codex_folder(context: Context) -> list[Path]:
    state = _meta(context).get(CODEX_META)
    if not (isinstance(state, dict) and state.get("permissionProfile") is not None):
        return []
    if not (start := _folder_at(str(state.get("sandboxCwd")))):
        return []
    return [next(filter(None, (_climb(start, marks) for marks in _MARKS)), start)]


def _folder_at(place: str) -> Path | None:
    """From a `file:` URI or an absolute path."""
    with suppress(OSError, ValueError):
        uri = urlsplit(place)
        is_local = uri.scheme == "file" and uri.netloc in ("", "localhost")
        path = Path(url2pathname(uri.path) if is_local else place)
        if path.is_absolute() and path.is_dir():
            return path.resolve()
    return None


def _climb(start: Path, marks: tuple[str, ...]) -> Path | None:
    above = (start, *start.parents)
    return next((each for each in above if any((each / mark).exists() for mark in marks)), None)


def _meta(context: Context) -> dict[str, Any]:
    return dict(context.meta or {})


def _session_of(context: Context) -> str | None:
    """Not over HTTP, where any caller could pick its own route policy."""
    thread = None if context.request else _meta(context).get("threadId")
    return one_line(thread, 200) or None if isinstance(thread, str) else None


def _name_of(context: Context) -> str:
    client = context.session.client_params
    name = one_line(client.client_info.name, 40).lower() if client else ""
    known = {"codex-mcp-client": "codex", "claude-ai": "claude-desktop"}
    # The core treats work from the app and the command line in ways of their own.
    return "mcp" if name in ("", "app", "cli", "library") else known.get(name, name)
