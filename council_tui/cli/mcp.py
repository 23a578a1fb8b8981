"""The command that serves other agents: mcp."""

import asyncio
import gc
import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from council_tui import __version__
from council_tui.cli import output
from council_tui.cli.invocation import Invocation, stop_signals
from council_tui.core import ConfigError, Council
from council_tui.core.store.environment import expand_home, home_folder

if TYPE_CHECKING:
    from council_tui.mcp.admission import Admission

commands = typer.Typer()


def default_to_dotenv(command: TyperCommand) -> None:
    """The parser reads a flag's variable from the process alone, and then takes its default."""
    variables = _variables()
    named = {each.name: variables.get(str(each.envvar)) for each in command.params if each.envvar}
    command.context_settings["default_map"] = {k: value for k, value in named.items() if value}


def _variables() -> Mapping[str, str]:
    """The process's, over those of the dotenv file."""
    from council_tui.core.domain.key_redaction import KeyGuard
    from council_tui.core.providers.roster.source import RosterSource

    # Reading the roster reports it.
    with suppress(ConfigError):
        return RosterSource(os.environ, KeyGuard()).variables()
    return os.environ


def _option(variable: str, metavar: str, help: str) -> Any:
    return typer.Option(envvar=f"COUNCIL_{variable}", metavar=metavar, help=help)


@commands.command()
def mcp(
    context: typer.Context,
    tools: Annotated[
        Literal["all", "experts", "panel"] | None,
        typer.Option(case_sensitive=False, metavar="NAME", help="all, experts or panel."),
    ] = None,
    always_start: Annotated[
        bool, typer.Option("--always-start", help="Leave it to the tools to report a bad roster.")
    ] = False,
    http: Annotated[
        bool, typer.Option("--http", envvar="COUNCIL_HTTP", help="Serve HTTP instead of stdio.")
    ] = False,
    host: Annotated[str, _option("HTTP_HOST", "HOST", "Listen here.")] = "127.0.0.1",
    port: Annotated[int, _option("HTTP_PORT", "PORT", "0 takes a free one.")] = 8000,
    path: Annotated[str, _option("HTTP_PATH", "PATH", "Serve MCP here.")] = "/mcp",
    allow: Annotated[str, _option("ALLOW", "NETWORKS", "Who may call, beside loopback.")] = "",
    trust_proxy: Annotated[
        str, _option("TRUST_PROXY", "NETWORKS", "Whose X-Forwarded-For counts.")
    ] = "",
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ORIGIN", help="A web page that may call. Adds to COUNCIL_ALLOW_ORIGIN."
        ),
    ] = None,
    materials_root: Annotated[
        str, _option("MATERIALS_ROOT", "DIR", "Read materials only under this folder.")
    ] = "",
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Serve experts and the panel to another agent, over MCP."""
    if version:
        output.say(__version__)
        return
    root = _folder(materials_root)
    admission = _admission(allow, trust_proxy, allow_origin or []) if http else None
    if not 0 <= port <= 65535:
        raise ConfigError("--port must be from 0 to 65535.")
    if http and tools not in (None, "panel"):
        raise ConfigError("HTTP serves only the panel, since experts run commands. Drop --tools.")
    gc.disable()
    from council_tui.mcp.server import CouncilServer
    from council_tui.mcp.stdio import serve_stdio
    from council_tui.mcp.workspaces import Workspaces

    invocation: Invocation = context.obj

    def open_council(folders: list[Path], host: str, session: str | None) -> Council:
        is_named = invocation.session_key != "default"
        key = invocation.session_key if is_named else session or "default"
        cwd = str(folders[0]) if folders else invocation.cwd
        council = replace(invocation, cwd=cwd, session_key=key).council(host, folders[1:])
        if http or root:
            council.panel.restrict(materials_root=root, shared=http)
        return council

    workspaces = Workspaces(open_council, invocation.cwd)
    if not always_start:
        workspaces.for_the_panel().member_ids()
    server = CouncilServer(workspaces, "panel" if http else tools or "all")

    async def serve() -> None:
        if admission:
            from council_tui.mcp.http import ListenSettings, serve_http

            async with workspaces.for_the_panel() as council:
                settings = ListenSettings(
                    host.strip().strip("[]"), port, "/" + path.strip().strip("/"), admission
                )
                await serve_http(council, server, settings)
        else:
            await serve_stdio(server, stop_signals())

    # What is loaded by now lives for good, so collections need not visit it.
    gc.freeze()
    gc.enable()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("council").setLevel(logging.INFO)
    asyncio.run(serve())


def _folder(name: str) -> Path | None:
    if not name.strip():
        return None
    if not (folder := expand_home(name.strip(), home_folder(os.environ)).resolve()).is_dir():
        raise ConfigError(f"--materials-root names {folder}, which is not a folder. Create it.")
    return folder


def _admission(allow: str, proxies: str, origins: list[str]) -> "Admission":
    from council_tui.mcp.admission import Admission, networks_in, origins_in

    admission = Admission(
        networks_in(allow, "--allow"),
        networks_in(proxies, "--trust-proxy"),
        origins_in(_variables().get("COUNCIL_ALLOW_ORIGIN", ""), *origins),
    )
    if any(not each.prefixlen for each in admission.allowed):
        output.warn(["--allow admits any address: whoever reaches this port spends your keys."])
    if any(not each.prefixlen for each in admission.proxies):
        output.warn(["--trust-proxy trusts any address, so X-Forwarded-For names no client."])
    return admission
