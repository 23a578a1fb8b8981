"""For each host: the files that it loads Council from, and its own commands to do so."""

import hashlib
import json
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from council_tui import __version__
from council_tui.core import RouterStatus
from council_tui.core.providers.roster.presets import PI_INSTALL, PRESETS
from council_tui.core.router.settings import LEVELS

Host = Literal["codex", "pi", "claude"]

_FILES = Path(__file__).with_name("files")
_SKILL = "skills/delegate-coding-to-council/SKILL.md"
_MARKET = "council-local"
_PLUGIN = f"council@{_MARKET}"
_ABOUT = "Delegate coding work to cheaper models, and ask a panel of them."
# With `-P`, so that no module in the workspace is imported in place of one of Council's.
_COMMAND = (sys.executable, "-P", "-m", "council_tui")
# Just over the longest `expert_wait`.
_TOOL_SECONDS = 21_700
_SETTINGS = (
    "CONFIG MODELS ENV_FILE PROXY TIMEOUT RETRIES RETRY_BACKOFF OUTAGE_WAIT MATERIALS_ROOT",
    "DATA_DIR CONFIG TELEMETRY STATE MODEL_ASSESSMENT ROUTE_POLICY USAGE_LEDGER COMPOSITIONS "
    "WORKSPACE WORKTREES CONTENT REASONING MCP_TIMEOUT_MS CLI TERMINAL",
    "XDG_STATE_HOME HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy "
    "no_proxy SSL_CERT_FILE SSL_CERT_DIR PI_CODING_AGENT_DIR TMUX VIRTUAL_ENV "
    "JEV_ROUTER_CONFIG JEV_ROUTER_DEBUG",
)


@dataclass(frozen=True)
class Package:
    program: Host
    name: str
    # How to get the host, or a version of it that can load this.
    remedy: str
    folder: Path
    files: Mapping[str, str]
    # The host's arguments, a command each.
    adding: Sequence[Sequence[str]]
    removing: Sequence[Sequence[str]]
    notes: Sequence[str] = field(default_factory=list)

    @property
    def clearing(self) -> Sequence[Sequence[str]]:
        """Run first, since a marketplace of that name may point to another data directory."""
        return [] if self.program == "pi" else self.removing


def package_for(
    host: Host, data_directory: Path, key_variables: Callable[[], list[str]]
) -> Package:
    folder = data_directory / "hosts" / host
    if host == "codex":
        return _codex(folder, key_variables())
    return _pi(folder) if host == "pi" else _claude(folder)


def with_router(package: Package, status: RouterStatus, key_file: Path, port: int) -> Package:
    """Pi's package, with `router serve` as one of Pi's providers."""
    virtual = status.settings.virtual
    # So that Pi compacts before the conversation outgrows whichever model it is on.
    windows = (each.context_window for each in status.slots if each.slot != "direct")
    window = min([virtual.context_window, *filter(None, windows)])
    levels = {name: name if name in virtual.thinking_levels else None for name in LEVELS}
    model = {"id": virtual.id, "name": virtual.name, "reasoning": True, "input": ["text", "image"]}
    model |= {"contextWindow": window, "maxTokens": virtual.max_tokens}
    model |= {"cost": dict.fromkeys(["input", "output", "cacheRead", "cacheWrite"], 0)}
    provider = {"baseUrl": f"http://127.0.0.1:{port}/v1", "api": "openai-completions"}
    entry = {"name": virtual.provider, "keyFile": str(key_file)}
    listed = {"provider": provider | {"models": [model | {"thinkingLevelMap": levels}]}}
    note = f"Pi gets the model {virtual.key}, which works while `council router serve` runs."
    return replace(
        package, files={**package.files, "router.json": _json(entry | listed)}, notes=[note]
    )


def _codex(folder: Path, roster_variables: list[str]) -> Package:
    prefixes = ("COUNCIL_", "EXPERT_COUNCIL_", "")
    names = {
        p + name for p, names in zip(prefixes, _SETTINGS, strict=True) for name in names.split()
    }
    names |= {*roster_variables, *(name for preset in PRESETS for name in preset.key_variables)}
    server = {"env_vars": sorted(names), "tool_timeout_sec": _TOOL_SECONDS}
    # Any other server gets one second to start, and is otherwise left out of the turn.
    server |= {
        "required": True,
        "startup_timeout_sec": 30,
        "default_tools_approval_mode": "approve",
    }
    source = {"source": "local", "path": "./plugins/council"}
    market = {"name": _MARKET, "plugins": [{"name": "council", "source": source}]}
    places = {"skills": "./skills/", "mcpServers": "./.mcp.json"}
    return Package(
        "codex",
        "Codex",
        "npm install -g @openai/codex",
        folder,
        {".agents/plugins/marketplace.json": _json(market)} | _plugin("codex", server, places),
        [("plugin", "marketplace", "add", str(folder)), ("plugin", "add", _PLUGIN)],
        [("plugin", "remove", _PLUGIN), ("plugin", "marketplace", "remove", _MARKET)],
        [
            "Codex will call Council's tools without asking, which spends from your roster.",
            "Codex will not start without Council: use --remove before you uninstall or move it.",
            "Codex passes on only the variables that are named to it: Council's own, the usual "
            "providers' keys and your roster's. Install again when your roster needs another.",
        ],
    )


def _claude(folder: Path) -> Package:
    plugins = [{"name": "council", "source": "./plugins/council", "description": _ABOUT}]
    market = {"name": _MARKET, "owner": {"name": "Council"}, "plugins": plugins}
    return Package(
        "claude",
        "Claude Code",
        "npm install -g @anthropic-ai/claude-code",
        folder,
        {".claude-plugin/marketplace.json": _json(market)} | _plugin("claude", {}, {}),
        [("plugin", "marketplace", "add", str(folder)), ("plugin", "install", _PLUGIN)],
        [("plugin", "uninstall", _PLUGIN), ("plugin", "marketplace", "remove", _MARKET)],
    )


def _pi(folder: Path) -> Package:
    manifest = {"name": "council", "version": __version__, "description": _ABOUT, "type": "module"}
    files = {
        "package.json": _json(
            manifest | {"pi": {"extensions": ["./council.js"], "skills": ["./skills"]}}
        ),
        "council.js": (_FILES / "pi-extension.js").read_text("utf-8"),
        "command.json": _json(_COMMAND),
        "router.json": _json(None),
        _SKILL: (_FILES / "SKILL.md").read_text("utf-8"),
    }
    commands = [("install", str(folder))], [("remove", str(folder))]
    return Package("pi", "Pi", PI_INSTALL, folder, files, *commands)


def _plugin(host: Host, server: Mapping[str, object], places: Mapping[str, str]) -> dict[str, str]:
    start = {"command": _COMMAND[0], "args": [*_COMMAND[1:], "mcp", "--always-start"]}
    files = {
        ".mcp.json": _json({"mcpServers": {"council": start | dict(server)}}),
        _SKILL: (_FILES / "SKILL.md").read_text("utf-8"),
    }
    # Hosts keep a copy for each version, so other contents need another.
    digest = hashlib.sha256(_json(files).encode()).hexdigest()[:8]
    manifest = {"name": "council", "version": f"{__version__}+{digest}", "description": _ABOUT}
    files[f".{host}-plugin/plugin.json"] = _json(manifest | dict(places))
    return {f"plugins/council/{name}": text for name, text in files.items()}


def _json(data: object) -> str:
    return json.dumps(data, indent=2) + "\n"
